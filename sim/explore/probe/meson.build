library_sources += files('abs_sum.c', 'bandwidth.c', 'bench.c', 'gather.c', 'traffic.c', 'waves.c')
library_sources += gnome.compile_resources('probe_kernels', 'kernels.xml',
  c_name: 'sc_probe_kernels', extra_args: '--internal')
