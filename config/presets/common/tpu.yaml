# What all TPU generations share. Latencies found on v6e carry over in nanoseconds, and a
# generation's rates follow from its own clock, port and HBM.
tiles: {value: 16, mark: published, source: "Pallas SparseCore guide"}
smem_bytes: {value: 65536, mark: assumed, range: [16384, 131072], source: "room for a sequencer's tables"}
launch_us: {value: 22, mark: reported, range: [15, 50],
  source: "15 to 50 us are reported; fitted to a gather of 90 us on v6e"}
task_cycles: {value: 32, mark: assumed, range: [8, 128], source: "a short on-core message"}
barrier_cycles: {value: 32, mark: assumed, range: [8, 128], source: "a short on-core round trip"}
sync_us: {value: 0.5, mark: assumed, range: [0.1, 1], source: "half of a hop between chips"}
host_link_gb_per_s: {value: 32, mark: assumed, range: [16, 64], source: "PCIe 4 x16"}
tile:
  scalar_slots: {value: 2, mark: assumed, range: [1, 2], source: "XProf counts several scalar slots"}
  vector_slots: {value: 3, mark: published, source: "XProf's utilization counters"}
  spmem_banks: {value: 16, mark: assumed, range: [8, 32], source: "half of those of 7x, as are the lanes"}
  transcendental_cycles: {value: 2, mark: assumed, range: [1, 8], source: "a half-rate unit"}
  latency:
    scalar: {value: 1, mark: assumed, range: [1, 2], source: "usual for in-order cores"}
    scalar_multiply: {value: 3, mark: assumed, range: [2, 5], source: "usual for in-order cores"}
    scalar_divide: {value: 12, mark: assumed, range: [8, 32], source: "usual for in-order cores"}
    load: {value: 3, mark: assumed, range: [2, 8], source: "usual for in-order cores"}
    vector: {value: 1, mark: assumed, range: [1, 3], source: "usual for in-order cores"}
    vector_float: {value: 3, mark: assumed, range: [2, 6], source: "usual for in-order cores"}
    transcendental: {value: 8, mark: assumed, range: [4, 20], source: "usual for in-order cores"}
    cross_lane: {value: 8, mark: assumed, range: [4, 24], source: "usual for in-order cores"}
    branch: {value: 1, mark: assumed, range: [1, 4], source: "usual for in-order cores"}
stream:
  granule_bytes: {value: 32, mark: published, source: "JAX tpu_info.py"}
  request_bytes: {value: 4096, mark: assumed, range: [512, 4096], source: "a page"}
  requests_in_flight: {value: 256, mark: assumed, range: [32, 512], source: "enough to fill the port with narrow rows"}
  bytes_in_flight: {value: 65536, mark: assumed, range: [16384, 131072], source: "enough to fill the port over HBM's latency"}
  queue_depth: {value: 16, mark: assumed, range: [8, 32], source: "kernels gain from 8 streams in flight"}
  setup_cycles: {value: 4, mark: assumed, range: [1, 32], source: "reading a descriptor"}
  hbm_latency_ns: {value: 405, mark: assumed, range: [300, 600],
    source: "fitted to the fixed cost of a gather step reported on v6e"}
  spmem_latency_ns: {value: 40, mark: assumed, range: [20, 100], source: "an on-core round trip"}
ici:
  efficiency: {value: 0.9, mark: reported, range: [0.8, 0.95], source: "about 90% of a link is reached"}
  hop_us: {value: 1, mark: reported, range: [0.5, 2], source: "about 1 us a hop"}
  packet_header_bytes: {value: 32, mark: assumed, range: [0, 64], source: "one granule"}
# A channel here is a JEDEC channel: both of its pseudo-channels together.
hbm:
  bank_groups: {value: 4, mark: assumed, range: [4, 16], source: "as in HBM2"}
  banks_per_group: {value: 8, mark: assumed, range: [4, 16],
    source: "16 banks in each of two pseudo-channels"}
  active_banks: {value: 18, mark: assumed, range: [8, 32],
    source: "twice the 9 per pseudo-channel that fit an H100"}
  page_bytes: {value: 2048, mark: assumed, range: [1024, 2048], source: "as in HBM2"}
  burst_bytes: {value: 32, mark: assumed, range: [32, 64],
    source: "a pseudo-channel's burst, and the DMA granule"}
  interleave_bytes: {value: 4096, mark: assumed, range: [1024, 8192],
    source: "fitted to a gather with a hot row, reported on v6e"}
  hashed: {value: true, mark: assumed, range: [false, true], source: "usual in memory controllers"}
  staggered_refresh: {value: true, mark: assumed, range: [false, true],
    source: "gather steps on v6e lie on a line; a common pause would bend it into stairs"}
  write_queue_bytes: {value: 16384, mark: assumed, range: [4096, 32768],
    source: "fitted to gather steps of 24 to 64 rows reported on v6e"}
  bytes_in_flight: {value: 2097152, mark: assumed, range: [1048576, 8388608],
    source: "enough to saturate HBM"}
  timing:
    read_ns: {value: 14, mark: assumed, range: [12, 18], source: "as in HBM2"}
    write_ns: {value: 4, mark: assumed, range: [4, 8], source: "as in HBM2"}
    activate_ns: {value: 14, mark: assumed, range: [12, 18], source: "as in HBM2"}
    precharge_ns: {value: 14, mark: assumed, range: [12, 18], source: "as in HBM2"}
    open_ns: {value: 34, mark: assumed, range: [28, 36], source: "as in HBM2"}
    activate_gap_ns: {value: 2, mark: assumed, range: [1, 4],
      source: "HBM2's, shared by two pseudo-channels"}
    group_gap_ns: {value: 3, mark: assumed, range: [2, 6],
      source: "HBM2's, shared by two pseudo-channels"}
    four_activates_ns: {value: 8, mark: assumed, range: [6, 30],
      source: "16 ns in each of two pseudo-channels"}
    write_recovery_ns: {value: 16, mark: assumed, range: [14, 20], source: "as in HBM2"}
    write_to_read_ns: {value: 6, mark: assumed, range: [4, 10], source: "as in HBM2"}
    refresh_ns: {value: 260, mark: assumed, range: [160, 350], source: "as in HBM2"}
    refresh_interval_ns: {value: 3900, mark: assumed, range: [1950, 3900], source: "as in HBM2"}
# Nothing is public for HBM3 or for a SparseCore's parts, so these come from older chips. All were
# read second-hand.
energy:
  hbm_pj_per_bit: {value: 2.7, mark: reported, range: [2, 6],
    source: "HBM2's 3.9 pJ/bit less 1.21 for activation (O'Connor et al., MICRO 2017); Jouppi et al., ISCA 2021, give up to 7 in all"}
  hbm_activation_pj_per_kib: {value: 909, mark: reported, range: [600, 1200],
    source: "HBM2 (O'Connor et al., MICRO 2017)"}
  on_chip_pj_per_bit: {value: 2, mark: assumed, range: [0.5, 6],
    source: "an A100's whole path takes 13.1 pJ/bit (Antepara et al., SC 2025), through caches that a SparseCore lacks"}
  spmem_pj_per_bit: {value: 0.2, mark: assumed, range: [0.12, 0.4],
    source: "between 7 nm SRAMs of 32 KB and 1 MB (Jouppi et al., ISCA 2021)"}
  cache_pj_per_bit: {value: 0.3, mark: assumed, range: [0.13, 0.6],
    source: "a 7 nm SRAM of 1 MB takes 0.22 (Jouppi et al., ISCA 2021), and tags add to it"}
  ici_pj_per_bit: {value: 2.2, mark: reported, range: [1.1, 6], source: "NeuSim's model of v4 and v5p"}
  instruction_pj: {value: 10, mark: assumed, range: [4, 30], source: "about one read of a small 7 nm SRAM, and control"}
  lane_pj: {value: 1.5, mark: assumed, range: [0.5, 4], source: "a 32-bit operation at 7 nm, and its registers"}
  matrix_pj_per_flop: {value: 0.3, mark: assumed, range: [0.15, 0.6],
    source: "a v4 draws about 80 W above idle, and peaks at 275 TFLOP/s"}
  idle_watts: {value: 90, mark: assumed, range: [60, 250], source: "v4's; later chips are larger"}
