example_pb = custom_target('example.pb-c', input: 'example.proto',
  output: ['example.pb-c.c', 'example.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'])

library_deps += [dependency('libarchive'), dependency('libisal'), dependency('libprotobuf-c'),
  dependency('libxxhash')]
library_sources += [example_pb, files('arrays.c', 'arrow.c', 'batch.c', 'batcher.c', 'cell.c',
  'collector.c', 'columns.c', 'delimited.c', 'fields.c', 'files.c', 'generator.c', 'grouping.c',
  'layout.c', 'npy.c', 'npy_stream.c', 'random.c', 'reader.c', 'reuse.c', 'rows.c', 'shuffle.c',
  'source.c', 'stream.c', 'tfrecord.c')]
library_sources += files('draft/draft.c', 'draft/guess.c', 'draft/histogram.c', 'draft/survey.c')

# All that the fuzz targets need.
parser_sources = library_sources
