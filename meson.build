project('scsim', 'c', version: '0.1.0', meson_version: '>=0.61',
  default_options: ['c_std=c17', 'buildtype=debugoptimized', 'warning_level=2'])

cc = meson.get_compiler('c')
# No fused multiply-add: results must not depend on the host's vector unit.
add_project_arguments('-ffp-contract=off', '-fno-strict-aliasing', '-fno-math-errno', '-Wshadow', '-Wmissing-prototypes',
  '-D_GNU_SOURCE', '-DSC_VERSION="@0@"'.format(meson.project_version()), language: 'c')

gnome = import('gnome')
root = include_directories('.')
library_sources = []
library_parts = []
library_deps = [dependency('gio-2.0'), dependency('libcjson'), dependency('yaml-0.1'),
  dependency('openmp'), cc.find_library('m')]

subdir('sim/base')
subdir('isa')
subdir('config')
subdir('sim')

core = static_library('scsim-core', library_sources, include_directories: root,
  link_whole: library_parts, dependencies: library_deps, pic: true, gnu_symbol_visibility: 'hidden')
# Linked whole, so that the compiled-in presets and programs register themselves.
core_dep = declare_dependency(link_whole: core, include_directories: root,
  dependencies: library_deps)

subdir('sim/api')
subdir('tools')
subdir('tools/benchmark')
# Declared here, so that it is build/scsim.
scsim = executable('scsim', 'tools/cli/main.c', link_with: cli, dependencies: api_dep,
  install: true)

check_dep = dependency('check', required: get_option('tests'))
if check_dep.found()
  subdir('tests')
endif
