library_sources += files('arena.c', 'parallel.c', 'status.c', 'text.c')
