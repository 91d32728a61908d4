library_sources += files(
  'activations.c', 'bottleneck.c', 'device.c', 'embedding.c', 'gains.c', 'host_stage.c', 'measure.c',
  'result.c', 'run.c', 'runner.c', 'sampling.c', 'schedule.c', 'start_up.c', 'tables.c', 'tally.c',
  'values.c',
)
subdir('program')
subdir('job')
