subdir('limits')
subdir('probe')
subdir('search')
