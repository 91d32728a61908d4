library_sources += files('arena.c', 'caller.c', 'parallel.c', 'status.c', 'text.c')
