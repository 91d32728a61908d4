library_sources += files('explain.c', 'limits.c', 'recommend.c', 'summary.c', 'survey.c',
  'tail.c', 'what_if.c')
