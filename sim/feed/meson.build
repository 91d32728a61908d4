library_sources += files('feed.c')
