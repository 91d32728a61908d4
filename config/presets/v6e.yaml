description: TPU v6e (trillium)
order: 3
include: [common/tpu.yaml]
max_chips: {value: 256, mark: published, source: "Cloud TPU docs"}
max_slice_chips: {value: 256, mark: published, source: "Cloud TPU docs"}
sparsecores_per_chip: {value: 2, mark: published, source: "OpenXLA SparseCore page"}
devices_per_chip: {value: 1, mark: published, source: "Pallas SparseCore guide"}
lanes: {value: 8, mark: published, source: "Pallas SparseCore guide"}
spmem_bytes: {value: 262144, mark: published, source: "JAX tpu_info.py"}
clock_mhz: {value: 1350, mark: reported, range: [1148, 1552], source: "third-party figure"}
tile:
  port_bytes_per_cycle: {value: 32, mark: reported, range: [16, 64], source: "third-party figure"}
stream:
  dma_bytes_per_cycle: {value: 1024, mark: assumed, range: [256, 2048], source: "about a core's share of HBM"}
ici:
  dimensions: {value: 2, mark: published, source: "Cloud TPU docs"}
  wrap_chips: {value: 16, mark: published, source: "Cloud TPU docs"}
  link_gb_per_s: {value: 100, mark: derived, source: "the chip's ICI bandwidth over its links"}
hbm:
  stacks: {value: 2, mark: derived, source: "its capacity and bandwidth, in stacks of HBM3"}
  capacity_gib: {value: 32, mark: published, source: "Cloud TPU docs"}
  reserved_gib: {value: 0.75, mark: derived, source: "XLA's out-of-memory messages give 31.25 GiB"}
  gb_per_s: {value: 1638, mark: published, source: "Cloud TPU docs"}
  channels: {value: 32, mark: assumed, range: [32, 64], source: "2 stacks of 16 channels"}
energy:
  ici_pj_per_bit: {value: 1.6, mark: reported, range: [0.8, 6], source: "NeuSim's model of v6e"}
