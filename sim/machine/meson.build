# Intel cores from Skylake to Comet Lake decode slowly around a jump that crosses 32 B.
hot_flags = ['-fopenmp-simd'] + cc.get_supported_arguments('-Wa,-mbranches-within-32B-boundaries')

machine_sources = files('binding.c', 'chip.c', 'cluster.c', 'events.c', 'launch.c', 'machine.c',
  'ranks.c', 'trace.c', 'window.c', 'ici/ici.c', 'ici/topology.c',
  'memory/hbm.c', 'memory/indexed_rows.c', 'memory/pool.c', 'memory/region.c', 'memory/rows.c',
  'stream/arrivals.c', 'stream/data.c', 'stream/deferred.c', 'stream/operands.c',
  'stream/row_reference.c', 'stream/stream.c', 'stream/timing.c')
subdir('core')
subdir('tensorcore')

library_parts += static_library('machine', machine_sources,
  include_directories: root, c_args: hot_flags, dependencies: library_deps, pic: true,
  gnu_symbol_visibility: 'hidden', implicit_include_directories: false)
