library_sources += files('allocate.c', 'backend.c', 'dead_code.c', 'dependences.c', 'flow.c',
  'fold.c', 'graph.c', 'loops.c', 'pipeline.c', 'schedule.c', 'spill.c')
