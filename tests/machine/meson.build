suites += {'machine': files('ahead.c', 'faults.c', 'network.c', 'races.c', 'results.c', 'fixture.c',
  'shared.c', 'streams.c', 'timing.c', 'values.c')}
