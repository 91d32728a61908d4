libscsim = shared_library('scsim', 'scsim.c', dependencies: core_dep,
  version: meson.project_version(), install: true)
libscsim_dep = declare_dependency(link_with: libscsim, include_directories: root,
  dependencies: library_deps)
install_headers('scsim.h')

# Outside the system's folders, a program needs the run path to find the library.
run_path = get_option('prefix') == '/usr' ? [] : ['-Wl,-rpath,${libdir}']
import('pkgconfig').generate(libscsim, libraries: run_path,
  description: 'Simulates embedding workloads on a SparseCore-style accelerator')
