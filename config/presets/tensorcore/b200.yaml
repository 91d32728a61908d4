# What is not given here is the H100's.
include: [tensorcore/h100.yaml]
tensorcore:
  cores: {value: 148, mark: reported, range: [144, 160],
    source: "what the driver reports, in pytorch/ao pull request 4002"}
  cores_per_block: {value: 2, mark: published,
    source: "NVIDIA's tcgen05 instruction on a pair of SMs"}
  bf16_tflops: {value: 2250, mark: published, source: "NVIDIA's specifications"}
  fp8_tflops: {value: 4500, mark: published, source: "NVIDIA's specifications"}
  fp4_tflops: {value: 9000, mark: published, source: "NVIDIA's specifications"}
  instruction_m: {value: 128, mark: published, source: "NVIDIA's tcgen05 instruction"}
  instruction_n: {value: 16, mark: published, source: "NVIDIA's tcgen05 instruction"}
  k_step_bytes: {value: 32, mark: published, source: "NVIDIA's tcgen05 instruction"}
  sub_block_m: {value: 256, mark: published, source: "NVIDIA's tcgen05 instruction"}
  sub_block_n: {value: 256, mark: published, source: "NVIDIA's tcgen05 instruction"}
  accumulator_bytes: {value: 262144, mark: published,
    source: "NVIDIA's tensor memory, 128 x 512 words"}
  overlap_drain: {value: true, mark: assumed, source: "other warps read tensor memory meanwhile"}
  cache_bytes: {value: 63000000, mark: assumed, range: [31500000, 126000000],
    source: "half of the 126 MB L2 that the driver reports, in pytorch/ao pull request 4002"}
  cache_gb_per_s: {value: 32000, mark: assumed, range: [15000, 40000],
    source: "four times HBM's bandwidth, as on the H100"}
  bytes_in_flight: {value: 2621440, mark: assumed, range: [1310720, 5242880],
    source: "about 0.3 us of HBM's bandwidth"}
