description: NVIDIA Vera Rubin, memory and matrix units only
order: 7
include: [common/gpu.yaml]
hbm:
  capacity_gib: {value: 279.8, mark: published,
    source: "286,524 MiB of the nominal 288 GB, in NVIDIA's MLPerf Training v6.1 submission"}
  gb_per_s: {value: 22000, mark: published, source: "NVIDIA's specifications"}
  channels: {value: 512, mark: assumed, range: [256, 512], source: "8 stacks of 64 pseudo-channels"}
  interleave_bytes: {value: 256, mark: assumed, range: [128, 512],
    source: "twice the H100's, for faster channels"}
  bytes_in_flight: {value: 2097152, mark: assumed, range: [1048576, 4194304],
    source: "the H100's, scaled by bandwidth"}
