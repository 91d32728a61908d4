description: NVIDIA B200, memory and matrix units only
order: 6
include: [common/gpu.yaml]
hbm:
  capacity_gib: {value: 178.35, mark: reported, range: [178, 192],
    source: "what the driver reports, in pytorch/ao pull request 4002"}
  gb_per_s: {value: 8000, mark: published,
    source: "NVIDIA's specifications; the driver's bus width and clock give 7672"}
  channels: {value: 256, mark: assumed, range: [128, 256], source: "8 stacks of 32 pseudo-channels"}
  interleave_bytes: {value: 256, mark: assumed, range: [128, 512],
    source: "twice the H100's, for faster channels"}
  bytes_in_flight: {value: 1048576, mark: assumed, range: [524288, 2097152],
    source: "the H100's, scaled by bandwidth and interleave"}
