# Intel cores from Skylake to Comet Lake decode slowly around a jump that crosses 32 B.
hot_flags = ['-fopenmp-simd'] + cc.get_supported_arguments('-Wa,-mbranches-within-32B-boundaries')

machine_sources = files('cluster.c', 'events.c',
  'memory/hbm.c', 'memory/indexed_rows.c', 'memory/pieces.c', 'memory/pool.c', 'memory/port.c',
  'memory/references.c', 'memory/region.c', 'memory/rows.c', 'memory/runs.c',
  'ici/network.c', 'ici/packets.c', 'ici/topology.c',
  'chip/deadlock.c', 'chip/swap.c', 'chip/sync.c', 'chip/trace.c', 'chip/unit.c',
  'stream/background.c', 'stream/data.c', 'stream/operands.c', 'stream/pending.c',
  'stream/prefetch.c', 'stream/ranks.c', 'stream/row_flow.c', 'stream/row_reference.c',
  'stream/run.c', 'stream/segment.c', 'stream/stream.c', 'stream/timing.c',
  'system/allocator.c', 'system/chip.c', 'system/independence.c', 'system/launch.c',
  'system/machine.c', 'system/prefetch.c',
  'system/window.c')

# What may stand between a chip's cores and its HBM, nearest to the cores first: memory/port.h.
memory_components = ['row_cache']

component_list = ''
foreach name : memory_components
  machine_sources += files('memory' / name + '.c')
  component_list += 'SC_COMPONENT(@0@) '.format(name)
endforeach
configure_file(output: 'components.h', configuration: {'SC_MEMORY_COMPONENTS': component_list})

subdir('core')
subdir('tensorcore')

library_parts += static_library('machine', machine_sources,
  include_directories: root, c_args: hot_flags, dependencies: library_deps, pic: true,
  gnu_symbol_visibility: 'hidden', implicit_include_directories: false)
