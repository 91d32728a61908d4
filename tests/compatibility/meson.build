# Built against the header that it was released with, and linked with today's library.
released_example = executable('released-example', '0.1.0/step.c', link_with: libscsim,
  include_directories: '0.1.0')
suites += {'compatibility': files('compatibility.c')}
test_programs += released_example
