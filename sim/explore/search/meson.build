library_sources += files('anchor.c', 'checkpoint.c', 'choice.c', 'experiments.c',
  'explorer.c', 'grouping.c',
  'point.c', 'sweep.c', 'trials.c', 'tune.c', 'uncertainty.c', 'variation.c')
