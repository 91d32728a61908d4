library_sources += files('compile.c', 'csr_buffers.c', 'job.c', 'launch.c', 'result.c', 'stack.c')
