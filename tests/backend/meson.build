suites += {'backend': files('backend.c')}
