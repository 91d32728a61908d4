subdir('limits')
subdir('probe')
subdir('search')
library_sources += files('energy.c', 'step_range.c')
