library_sources += files('csr_buffers.c', 'job.c', 'stack.c')
