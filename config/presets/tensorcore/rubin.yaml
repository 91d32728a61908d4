# What is not given here is the B200's. The peak rates imply a clock of 2.38 GHz.
include: [tensorcore/b200.yaml]
tensorcore:
  cores: {value: 224, mark: published, source: "NVIDIA's specifications"}
  bf16_tflops: {value: 4000, mark: published, source: "NVIDIA's specifications"}
  fp8_tflops: {value: 17500, mark: published, source: "NVIDIA's specifications"}
  fp4_tflops: {value: 35000, mark: published, source: "NVIDIA's specifications"}
  k_step_bytes: {value: 64, mark: reported, range: [32, 64],
    source: "ThunderKittens, pull request 208"}
  vmem_bytes: {value: 335872, mark: published, source: "NVIDIA's CUTLASS 4.8 release notes"}
  accumulator_bytes: {value: 294912, mark: published,
    source: "NVIDIA's CUTLASS 4.8 release notes: tensor memory of 128 x 576 words"}
  vmem_gb_per_s: {value: 305, mark: assumed, range: [152, 610],
    source: "the H100's, scaled by the clock"}
  drain_gb_per_s: {value: 53, mark: assumed, range: [40, 80],
    source: "the H100's, scaled by the clock"}
  cache_gb_per_s: {value: 88000, mark: assumed, range: [30000, 110000],
    source: "four times HBM's bandwidth, as on the H100"}
  port_gb_per_s: {value: 169, mark: assumed, range: [130, 260],
    source: "the H100's, scaled by the clock"}
  bytes_in_flight: {value: 7340032, mark: assumed, range: [3670016, 14680064],
    source: "about 0.3 us of HBM's bandwidth"}
  vector_gops: {value: 305, mark: assumed, range: [152, 610],
    source: "the H100's, scaled by the clock"}
