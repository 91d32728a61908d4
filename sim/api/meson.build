api_sources = files('call.c', 'output.c', 'ranks.c', 'request.c', 'scsim.c')
api_sources += files('dump.c', 'init.c', 'limits.c', 'machine.c', 'presets.c', 'probe.c', 'programs.c', 'run.c',
  'sweep.c', 'tune.c')

mpi_dep = dependency('mpi', language: 'c', required: get_option('mpi'))
api = static_library('scsim-api', api_sources, include_directories: root,
  c_args: mpi_dep.found() ? ['-DSC_HAVE_MPI'] : [], dependencies: [library_deps, mpi_dep],
  pic: true, gnu_symbol_visibility: 'hidden')
api_dep = declare_dependency(link_whole: api, dependencies: [core_dep, mpi_dep])

libscsim = shared_library('scsim', dependencies: api_dep, version: meson.project_version(),
  install: true)
libscsim_dep = declare_dependency(link_with: libscsim, include_directories: root,
  dependencies: library_deps)
install_headers('scsim.h', 'scsim_machine.h')

# Outside the system's folders, a program needs the run path to find the library.
run_path = get_option('prefix') == '/usr' ? [] : ['-Wl,-rpath,${libdir}']
import('pkgconfig').generate(libscsim, libraries: run_path,
  description: 'Simulates embedding workloads on a SparseCore-style accelerator')
