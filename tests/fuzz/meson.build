# Built by tests/fuzz/run, which sets up a build with clang and the sanitizers.
if cc.get_id() == 'clang' and get_option('b_sanitize') != 'none'
  fuzzed = static_library('fuzzed', parser_sources, host_sources, 'targets.c', 'arrow.c',
    '../../sim/machine/cluster.c',
    c_args: ['-fsanitize=fuzzer-no-link', '-fno-sanitize-recover=all'],
    include_directories: root, dependencies: library_deps,
    build_by_default: false)
  foreach target : ['assembler', 'tile_code', 'workload', 'fdo', 'text', 'fields', 'arrays',
    'tfrecord', 'arrow']
    executable('fuzz-' + target, 'entry.c', c_args: '-DFUZZ_TARGET=fuzz_' + target,
      include_directories: root, link_whole: fuzzed, link_args: '-fsanitize=fuzzer',
      dependencies: library_deps, build_by_default: false)
  endforeach
endif
