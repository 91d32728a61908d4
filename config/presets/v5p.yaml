description: TPU v5p
order: 2
include: [common/tpu.yaml]
max_chips: {value: 8960, mark: published, source: "Cloud TPU docs"}
max_slice_chips: {value: 6144, mark: published, source: "Cloud TPU docs"}
sparsecores_per_chip: {value: 4, mark: published, source: "OpenXLA SparseCore page"}
devices_per_chip: {value: 1, mark: published, source: "Pallas SparseCore guide"}
lanes: {value: 8, mark: published, source: "Pallas SparseCore guide"}
spmem_bytes: {value: 524288, mark: published, source: "JAX tpu_info.py"}
clock_mhz: {value: 1475, mark: reported, range: [1254, 1696], source: "third-party figure"}
tile:
  port_bytes_per_cycle: {value: 32, mark: reported, range: [16, 64], source: "third-party figure"}
stream:
  dma_bytes_per_cycle: {value: 512, mark: assumed, range: [256, 2048], source: "about a core's share of HBM"}
ici:
  dimensions: {value: 3, mark: published, source: "Cloud TPU docs"}
  wrap_chips: {value: 4, mark: published, source: "Cloud TPU docs"}
  link_gb_per_s: {value: 100, mark: derived, source: "the chip's ICI bandwidth over its links"}
hbm:
  stacks: {value: 6, mark: derived, source: "its capacity and bandwidth, in stacks of HBM2E"}
  capacity_gib: {value: 96, mark: published, source: "Pallas SparseCore guide; Cloud TPU docs say 95"}
  reserved_gib: {value: 1.25, mark: assumed, range: [0.25, 3], source: "as on v4"}
  gb_per_s: {value: 2765, mark: published, source: "Cloud TPU docs; JAX tpu_info.py says 2460"}
  channels: {value: 48, mark: assumed, range: [48, 96], source: "6 stacks of 8 channels"}
