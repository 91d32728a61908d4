suites += {'input': files('reading.c', 'text.c', 'binary.c', 'source.c', 'generators.c', 'init.c',
  'real_data.c', 'shuffle.c', 'arrow.c', 'forms.c')}
