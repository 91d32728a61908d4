host_sources = files('buckets.c', 'checks.c', 'core_buffers.c', 'counts.c', 'csr.c', 'demand.c',
  'entries.c', 'fdo.c', 'fdo_read.c', 'hot_ids.c', 'overflow.c', 'partition.c', 'records.c',
  'stack_limits.c', 'stacks.c')
library_sources += host_sources
