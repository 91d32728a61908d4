suites += {'machine': files('ahead.c', 'faults.c', 'network.c', 'results.c', 'rig.c', 'streams.c',
  'timing.c', 'values.c')}
