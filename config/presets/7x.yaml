description: TPU 7x (ironwood)
order: 4
include: [common/tpu.yaml]
max_chips: {value: 9216, mark: published, source: "Cloud TPU docs"}
max_slice_chips: {value: 9216, mark: published, source: "Cloud TPU docs"}
sparsecores_per_chip: {value: 4, mark: published, source: "OpenXLA SparseCore page"}
devices_per_chip: {value: 2, mark: published, source: "Pallas SparseCore guide"}
lanes: {value: 16, mark: published, source: "Pallas SparseCore guide"}
spmem_bytes: {value: 524288, mark: published, source: "JAX tpu_info.py"}
clock_mhz: {value: 1750, mark: reported, range: [1488, 2012], source: "third-party figure"}
launch_us: {value: 21.4, mark: reported, range: [15, 50],
  source: "15 to 50 us are reported; fitted to linear reads on one 7x device"}
tile:
  port_bytes_per_cycle: {value: 64, mark: reported, range: [32, 128], source: "third-party figure"}
  spmem_banks: {value: 32, mark: reported, range: [16, 32], source: "third-party figure"}
  latency:
    branch: {value: 3, mark: assumed, range: [1, 4],
      source: "fitted to four vector loops on one 7x device, as our Pallas compiler schedules them"}
stream:
  requests_in_flight: {value: 512, mark: assumed, range: [64, 1024],
    source: "twice v6e's, as is the port"}
  bytes_in_flight: {value: 131072, mark: assumed, range: [65536, 262144],
    source: "twice v6e's, as is the port; timings of long reads on one 7x device rule out less than 64 KiB"}
  hbm_latency_ns: {value: 470, mark: assumed, range: [420, 520],
    source: "fitted to the cost of each awaited copy on one 7x device"}
  dma_bytes_per_cycle: {value: 1024, mark: assumed, range: [256, 2048], source: "about a core's share of HBM"}
ici:
  dimensions: {value: 3, mark: published, source: "Cloud TPU docs"}
  wrap_chips: {value: 4, mark: published, source: "Cloud TPU docs"}
  link_gb_per_s: {value: 100, mark: derived, source: "the chip's ICI bandwidth over its links"}
hbm:
  stacks: {value: 8, mark: derived, source: "its capacity and bandwidth, in stacks of HBM3E"}
  capacity_gib: {value: 192, mark: published, source: "Cloud TPU docs"}
  reserved_gib: {value: 2.5, mark: assumed, range: [1.5, 6], source: "v4's, on each of two devices"}
  gb_per_s: {value: 7380, mark: published, source: "Cloud TPU docs"}
  channels: {value: 128, mark: assumed, range: [128, 256], source: "8 stacks of 16 channels"}
  write_queue_bytes: {value: 40960, mark: assumed, range: [8192, 65536],
    source: "chosen with the Pallas guide's gather in view"}
energy:
  ici_pj_per_bit: {value: 1.6, mark: assumed, range: [0.8, 6], source: "as on v6e"}
  idle_watts: {value: 180, mark: assumed, range: [90, 400], source: "twice v4's, for two dies"}
