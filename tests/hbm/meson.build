suites += {'hbm': files('bandwidth.c', 'cache.c', 'main.c', 'probes.c', 'references.c',
  'ticking.c', 'timing.c')}
