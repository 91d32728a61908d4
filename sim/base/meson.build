library_sources += files('arena.c', 'caller.c', 'message.c', 'parallel.c', 'status.c', 'text.c')
