library_sources += files('buffers.c', 'expect.c', 'final_state.c', 'inspect.c', 'load.c',
  'own_run.c', 'words.c')
