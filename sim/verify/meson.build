subdir('checks')
