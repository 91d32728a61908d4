suites += {
  'run-plan': files('fixtures.c', 'plan_test.c'),
  'run-values': files('fixtures.c', 'values_test.c'),
  'run-kernels': files('fixtures.c', 'kernels_test.c'),
  'run-training': files('fixtures.c', 'textbook.c', 'training_test.c'),
  'run-timing': files('fixtures.c', 'timing_test.c'),
  'run-parallel': files('fixtures.c', 'parallel_test.c'),
  'run-job': files('fixtures.c', 'job_test.c'),
  'run-command': files('fixtures.c', 'command_test.c'),
}
