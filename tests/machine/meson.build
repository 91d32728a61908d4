suites += {'machine': files('ahead.c', 'faults.c', 'network.c', 'races.c', 'references.c', 'results.c', 'fixture.c',
  'shared.c', 'streams.c', 'timing.c', 'values.c')}
