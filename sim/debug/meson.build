library_sources += files('commands.c', 'debugger.c', 'stops.c')
