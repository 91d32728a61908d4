machine_sources += files('access.c', 'debug.c', 'decode.c', 'execute.c', 'fault.c', 'issue.c',
  'payload.c', 'vector.c')

# The element-wise instructions are built once per host vector unit, and chosen at run time.
vector_units = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  vector_units += {'avx2': ['-mavx2', '-mpopcnt', '-DSC_BUILT_FOR_AVX2']}
endif
# With sanitizers these loops are not vectorised, and would only take long to compile.
optimization = get_option('b_sanitize') == 'none' ? ['-O3'] : []
foreach name, flags : vector_units
  library_parts += static_library('vector-' + name, 'elements.c',
    include_directories: root, c_args: flags + hot_flags + optimization + ['-fno-builtin-memcpy'],
    pic: true, gnu_symbol_visibility: 'hidden', implicit_include_directories: false)
endforeach
