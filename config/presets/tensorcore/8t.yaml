include: [tensorcore/tpu.yaml]
tensorcore:
  cores: {value: 1, mark: published, source: "JAX tpu_info.py"}
  matrix_units: {value: 2, mark: published, source: "JAX tpu_info.py"}
  bf16_tflops: {value: 996, mark: published, source: "JAX tpu_info.py"}
  fp8_tflops: {value: 5977, mark: published, source: "JAX tpu_info.py: fp8"}
  fp4_tflops: {value: 11954, mark: published, source: "JAX tpu_info.py: int4"}
  instruction_m: {value: 16, mark: published, source: "JAX tpu_info.py: sublanes"}
  instruction_n: {value: 256, mark: published, source: "JAX tpu_info.py: the MXU's side"}
  k_step_bytes: {value: 512, mark: derived, source: "the MXU's side in bf16"}
  sub_block_n: {value: 256, mark: derived, source: "the MXU's side"}
  line_bytes: {value: 64, mark: assumed, range: [32, 512], source: "as the SparseCore's DMA granule"}
  vmem_bytes: {value: 134217728, mark: published, source: "JAX tpu_info.py"}
  vmem_gb_per_s: {value: 23350, mark: assumed, range: [7780, 46700],
    source: "at the fp8 rate, each MXU takes a row of weights beside each row of inputs"}
  drain_gb_per_s: {value: 9000, mark: assumed, range: [4500, 18000],
    source: "16 x 128 bf16 results per cycle at 2.2 GHz"}
  bytes_in_flight: {value: 2097152, mark: assumed, range: [1048576, 4194304],
    source: "about 0.3 us of HBM's bandwidth"}
  vector_gops: {value: 18000, mark: assumed, range: [4500, 18000],
    source: "4 operations on 16 x 128 lanes per cycle at 2.2 GHz"}
