suites += {
  'host': files('demand_test.c', 'fixtures.c', 'host_suite.c', 'oracle.c', 'partition_test.c',
    'property_test.c', 'stacks_test.c'),
  'limits': files('exchange_test.c', 'fixtures.c', 'golden_test.c', 'horizon_test.c',
    'limits_suite.c', 'limits_test.c'),
}
