library_sources += files(
  'bottleneck.c', 'device.c', 'host_stage.c', 'lookups.c', 'measure.c', 'nan_source.c',
  'optimizers.c', 'precision.c', 'reference.c', 'result.c', 'run.c', 'sampling.c', 'schedule.c',
  'simulate.c', 'start_up.c', 'tables.c', 'tally.c', 'values.c', 'verify.c', 'weights.c',
)
subdir('program')
