subdir('tensorcore')

# Intel cores from Skylake to Comet Lake decode slowly around a jump that crosses 32 B.
hot_flags = ['-fopenmp-simd'] + cc.get_supported_arguments('-Wa,-mbranches-within-32B-boundaries')

library_parts += static_library('machine',
  'chip/chip.c', 'chip/ici.c', 'hbm/hbm.c',
  'core/agenda.c', 'core/arrivals.c', 'core/cross_lane.c', 'core/decode.c', 'core/execute.c',
  'core/fault.c', 'core/indexed.c', 'core/issue.c', 'core/payload.c', 'core/relay.c',
  'core/stream.c', 'core/stream_data.c', 'core/stream_operands.c', 'core/stream_timing.c',
  'core/sync.c', 'core/unit.c',
  'binding.c', 'cluster.c', 'events.c', 'indexed_rows.c', 'launch.c', 'machine.c',
  'pool.c', 'ranks.c', 'region.c', 'rows.c', 'topology.c', 'window.c',
  include_directories: root, c_args: hot_flags, dependencies: library_deps, pic: true,
  gnu_symbol_visibility: 'hidden', implicit_include_directories: false)

# The element-wise instructions are built once per host vector unit, and chosen at run time.
vector_units = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  vector_units += {'avx2': ['-mavx2', '-mpopcnt', '-DSC_BUILT_FOR_AVX2']}
endif
foreach name, flags : vector_units
  library_parts += static_library('vector-' + name, 'core/elements.c', 'core/vector.c',
    include_directories: root, c_args: flags + hot_flags + ['-O3', '-fno-builtin-memcpy'],
    dependencies: library_deps, pic: true, gnu_symbol_visibility: 'hidden',
    implicit_include_directories: false)
endforeach
