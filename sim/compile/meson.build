library_sources += files('builtin_programs.c', 'compiler.c', 'dense_memory.c', 'headroom.c', 'plan.c', 'refusal.c',
  'shape.c')

# Every program in the folder is compiled in. A new one comes with a change to the optimizers'
# records or to the kernel that includes it, so reading those files here makes Meson look again.
programs_folder = meson.project_source_root() / 'workloads/programs'
foreach watched : ['../../config/optimizer.c', programs_folder / 'forward.s', programs_folder / 'backward.s']
  import('fs').read(watched)
endforeach
program_list = run_command('sh', '-c', 'cd "$0" && printf "<file>%s</file>" *.s', programs_folder,
  check: true).stdout()
library_sources += gnome.compile_resources('program_resources',
  configure_file(input: 'builtin_programs.xml', output: 'programs.xml', configuration: {'FILES': program_list}),
  source_dir: '../../workloads/programs', c_name: 'sc_programs')
