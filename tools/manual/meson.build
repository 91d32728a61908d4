manual = executable('scsim-manual',
  files('completion.c', 'json_schema.c', 'lists.c', 'main.c', 'man_page.c', 'markdown.c'),
  dependencies: api_dep)

datadir = get_option('datadir')
foreach kind, place : {
  'man': [get_option('mandir') / 'man1', 'scsim.1'],
  'completion': [datadir / 'bash-completion/completions', 'scsim.bash'],
  'schema': [datadir / 'scsim', 'workload.schema.json'],
}
  custom_target(kind, command: [manual, kind], capture: true, output: place[1],
    install: true, install_dir: place[0])
endforeach

run_target('docs', command: [manual, 'docs', meson.project_source_root() / 'docs'])
