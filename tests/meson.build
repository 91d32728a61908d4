# Each folder adds entries to `suites`: a name, and the sources of one test program.
suites = {}
test_programs = [scsim, manual]
subdir('isa')
subdir('backend')
subdir('config')
subdir('input')
subdir('fuzz')
subdir('machine')
subdir('hbm')
subdir('tensorcore')
subdir('host')
subdir('run')
subdir('kernel')
subdir('explore')
subdir('cli')
subdir('project')
subdir('compatibility')

test_env = {'SCSIM_SOURCE': meson.project_source_root(), 'SCSIM_BUILD': meson.project_build_root(),
  # Suites run side by side, so idle threads must not spin.
  'OMP_WAIT_POLICY': 'passive'}
support = static_library('test-support', 'support/support.c', '../sim/base/status.c',
  dependencies: [library_deps, check_dep],
  include_directories: root,
  c_args: ['-DSCSIM_HAS_MPI=@0@'.format(mpi_dep.found().to_int()),
           '-DSCSIM_SOURCE="@0@"'.format(meson.project_source_root()),
           '-DSCSIM_BUILD="@0@"'.format(meson.project_build_root())])
# These simulate whole models, through the same code as the other suites.
slow_suites = ['bottlenecks', 'dense-commands', 'docs', 'explore', 'hbm', 'kernel', 'limits',
  'pages', 'run-command', 'run-kernels', 'run-parallel', 'run-plan', 'run-timing', 'run-training',
  'run-values', 'tune']
foreach name, sources : suites
  # The library's suite sees only what is installed.
  product = name == 'library' ? libscsim_dep : api_dep
  test(name, executable('test-' + name, sources, link_with: support,
      dependencies: [product, check_dep]),
    env: test_env, depends: test_programs, suite: name in slow_suites ? 'slow' : 'quick',
    timeout: 900)
endforeach

# These run in the environment that tools/test sets up. The longest start first.
python_suites = {
  'jax': ['tests/python', '-o', 'python_files=test_jax*.py'],
  'pallas': ['tests/python', '-o', 'python_files=test_pallas*.py'],
  'python': ['tests/python', '--ignore-glob=*/test_jax*', '--ignore-glob=*/test_pallas*'],
  'libraries': ['tests/libraries'],
}
foreach name, arguments : python_suites
  test(name, find_program('pytest.sh'), args: arguments, env: test_env, suite: 'python',
    workdir: meson.project_source_root(), priority: 1, timeout: 900)
endforeach
