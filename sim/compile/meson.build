library_sources += files('builtin_programs.c', 'compiler.c', 'dense_memory.c', 'headroom.c', 'plan.c', 'refusal.c',
  'shape.c')
library_sources += gnome.compile_resources('program_resources', 'builtin_programs.xml',
  source_dir: '../../workloads/programs', c_name: 'sc_programs')
