library_sources += files('access.c', 'bounds.c', 'checks.c', 'launch_id.c', 'nan.c',
  'ordering.c', 'shared_races.c', 'sanitizer.c')
