library_sources += files('google_names.c', 'node.c', 'node_parse.c', 'node_write.c', 'preset.c',
  'schema.c', 'settings.c', 'unknown_key.c', 'values.c', 'workload.c',
  'workload_check.c')
library_sources += files('dense_layers.c')

library_sources += files('data_keys.c', 'dense_keys.c', 'hbm_keys.c', 'machine_keys.c',
  'optimizer.c', 'own_program_keys.c', 'table_keys.c', 'tensorcore_keys.c', 'workload_keys.c')

library_sources += gnome.compile_resources('presets', 'presets/presets.xml',
  source_dir: 'presets', c_name: 'sc_presets', extra_args: '--internal')
library_sources += gnome.compile_resources('tensorcore_presets', 'presets/tensorcore/presets.xml',
  source_dir: 'presets/tensorcore', c_name: 'sc_tensorcore_presets', extra_args: '--internal')
