# Its shape is public, but no clock or timing is. Those are taken from 7x.
description: TPU 8t
order: 4
include: [common/tpu.yaml]
max_chips: {value: 9600, mark: published, source: "Google Cloud's post on the eighth generation"}
max_slice_chips: {value: 9600, mark: assumed, range: [4096, 9600], source: "the whole pod"}
sparsecores_per_chip: {value: 2, mark: published, source: "JAX tpu_info.py"}
devices_per_chip: {value: 1, mark: derived, source: "JAX tpu_info.py gives it one TensorCore"}
tiles: {value: 16, mark: published, source: "JAX tpu_info.py"}
lanes: {value: 16, mark: published, source: "JAX tpu_info.py"}
spmem_bytes: {value: 262144, mark: published, source: "JAX tpu_info.py"}
clock_mhz: {value: 1750, mark: assumed, range: [1488, 2400], source: "as on 7x; none is public"}
launch_us: {value: 21.4, mark: assumed, range: [10, 50], source: "as on 7x"}
tile:
  port_bytes_per_cycle: {value: 64, mark: assumed, range: [32, 128], source: "as on 7x"}
  spmem_banks: {value: 32, mark: assumed, range: [16, 32], source: "as on 7x"}
  latency:
    branch: {value: 3, mark: assumed, range: [1, 4], source: "as on 7x"}
stream:
  granule_bytes: {value: 64, mark: published, source: "JAX tpu_info.py"}
  requests_in_flight: {value: 512, mark: assumed, range: [64, 1024], source: "as on 7x"}
  bytes_in_flight: {value: 131072, mark: assumed, range: [32768, 262144], source: "as on 7x"}
  hbm_latency_ns: {value: 470, mark: assumed, range: [300, 600], source: "as on 7x"}
  dma_bytes_per_cycle: {value: 2048, mark: assumed, range: [512, 4096], source: "about a core's share of HBM"}
ici:
  dimensions: {value: 3, mark: published, source: "Google Cloud's post on the eighth generation"}
  wrap_chips: {value: 4, mark: assumed, range: [4, 8], source: "as on 7x"}
  link_gb_per_s: {value: 200, mark: derived, source: "twice that of 7x, says Google's announcement"}
  packet_header_bytes: {value: 64, mark: assumed, range: [0, 128], source: "one granule"}
hbm:
  stacks: {value: 6, mark: derived, source: "its capacity and bandwidth, in 36 GiB stacks of HBM3E"}
  capacity_gib: {value: 216, mark: published, source: "Google Cloud's post on the eighth generation"}
  reserved_gib: {value: 1.25, mark: assumed, range: [0.75, 6], source: "as on v4"}
  gb_per_s: {value: 6528, mark: published,
    source: "Google Cloud's post on the eighth generation; JAX tpu_info.py says 6400"}
  channels: {value: 96, mark: assumed, range: [96, 192], source: "6 stacks of 16 channels"}
  write_queue_bytes: {value: 40960, mark: assumed, range: [8192, 65536], source: "as on 7x"}
energy:
  ici_pj_per_bit: {value: 1.6, mark: assumed, range: [0.8, 6], source: "as on v6e"}
  idle_watts: {value: 180, mark: assumed, range: [90, 400], source: "as on 7x"}
