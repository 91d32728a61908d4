# The library and the command line in one file, which the package loads with ctypes. Because it uses
# nothing of Python's C API, one wheel serves every version of Python.
python_install = get_option('python')
python_folder = python_install ? import('python').find_installation(pure: false).get_install_dir() : ''

python_library = shared_library('scsim-python', link_whole: cli, dependencies: api_dep,
  install: python_install, install_dir: python_folder / 'scsim', install_tag: 'python-runtime')

if python_install
  install_subdir('scsim', install_dir: python_folder, install_tag: 'python-runtime',
    exclude_directories: ['__pycache__', 'jax/__pycache__', 'pallas/__pycache__'])
  install_data(get_option('bundle'), install_dir: python_folder / 'scsim.libs',
    install_tag: 'python-runtime')
  # In a wheel, the data folder stands for the environment's root.
  install_subdir('../../workloads', install_dir: get_option('datadir') / 'share/scsim',
    install_tag: 'python-runtime')
endif
