cli = static_library('scsim-cli', 'cli/arguments.c', 'cli/terminal.c', include_directories: root,
  link_with: api, dependencies: library_deps, pic: true, gnu_symbol_visibility: 'hidden')

subdir('manual')

install_subdir('../docs', install_dir: get_option('datadir') / 'doc/scsim', strip_directory: true)
install_subdir('../workloads', install_dir: get_option('datadir') / 'scsim/workloads',
  strip_directory: true)
subdir('python')
