library_sources += files('lookups.c', 'precision.c', 'reference.c', 'verify.c', 'weights.c')
subdir('checks')
