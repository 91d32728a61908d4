# From `scsim limits`, for a global batch of 256 on 8 SparseCores, 4 to a device: the exact need of
# 8 batches, with no headroom.
format: 1
stacks:
  - tables: ["countries"]
    max_ids_per_partition: 28
    max_unique_ids_per_partition: 3
    suggested_coo_buffer_size: 288
  - tables: ["customers"]
    max_ids_per_partition: 9
    max_unique_ids_per_partition: 9
    suggested_coo_buffer_size: 288
  - tables: ["items"]
    max_ids_per_partition: 69
    max_unique_ids_per_partition: 50
    suggested_coo_buffer_size: 1888
