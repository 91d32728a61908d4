mpi_dep = dependency('mpi', language: 'c', required: get_option('mpi'))
cli_args = mpi_dep.found() ? ['-DSC_HAVE_MPI'] : []

cli_sources += files('cli/asm.c', 'cli/check.c', 'cli/debug.c', 'cli/disasm.c', 'cli/exec.c',
  'cli/init.c', 'cli/limits.c', 'cli/machines.c', 'cli/probe.c', 'cli/probe_abs_sum.c',
  'cli/probe_gather.c', 'cli/probe_gemm.c', 'cli/probe_hbm.c', 'cli/run.c', 'cli/sweep.c',
  'cli/tune.c')
cli_sources += files('cli/commands.c', 'cli/invocation.c', 'cli/options.c', 'cli/output.c',
  'cli/dump.c', 'cli/own_program.c', 'cli/progress.c', 'cli/ranks.c')
cli = static_library('scsim-cli', cli_sources, c_args: cli_args,
  dependencies: [core_dep.partial_dependency(includes: true, compile_args: true), library_deps,
                 cli_deps, mpi_dep])

subdir('manual')

install_subdir('../docs', install_dir: get_option('datadir') / 'doc/scsim', strip_directory: true)
install_subdir('../workloads', install_dir: get_option('datadir') / 'scsim/workloads',
  strip_directory: true)
