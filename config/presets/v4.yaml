description: TPU v4
order: 1
include: [common/tpu.yaml]
max_chips: {value: 4096, mark: published, source: "Cloud TPU docs"}
max_slice_chips: {value: 4096, mark: published, source: "Cloud TPU docs"}
sparsecores_per_chip: {value: 4, mark: published, source: "OpenXLA SparseCore page"}
devices_per_chip: {value: 1, mark: published, source: "Pallas SparseCore guide"}
lanes: {value: 8, mark: published, source: "Pallas SparseCore guide"}
spmem_bytes: {value: 163840, mark: derived, source: "2.5 MiB per core"}
clock_mhz: {value: 1050, mark: assumed, range: [892, 1208], source: "the chip's clock"}
tile:
  port_bytes_per_cycle: {value: 32, mark: assumed, range: [16, 64], source: "as on v5p"}
stream:
  dma_bytes_per_cycle: {value: 512, mark: assumed, range: [256, 2048], source: "about a core's share of HBM"}
  granule_bytes: {value: 32, mark: assumed, range: [32, 64], source: "as on later chips"}
ici:
  dimensions: {value: 3, mark: published, source: "Cloud TPU docs"}
  wrap_chips: {value: 4, mark: published, source: "Cloud TPU docs"}
  link_gb_per_s: {value: 50, mark: reported, range: [45, 50],
    source: "TPU v4 paper, table 4, second-hand; 45 is what traffic reaches"}
hbm:
  stacks: {value: 4, mark: derived, source: "its capacity and bandwidth, in stacks of HBM2"}
  capacity_gib: {value: 32, mark: published, source: "Cloud TPU docs"}
  reserved_gib: {value: 1.25, mark: derived, source: "XLA's out-of-memory messages give 30.75 GiB"}
  gb_per_s: {value: 1230, mark: published, source: "JAX tpu_info.py; Cloud TPU docs say 1200"}
  channels: {value: 32, mark: assumed, range: [32, 64], source: "4 stacks of 8 channels"}
energy:
  idle_watts: {value: 90, mark: reported, range: [80, 100], source: "the TPU v4 paper"}
