library_sources += files(
  'disassemble.c', 'floats.c', 'isa.c', 'manual.c', 'program.c', 'tile_code.c', 'validate.c',
  'assembler/arithmetic.c', 'assembler/assemble.c', 'assembler/diagnostics.c',
  'assembler/directives.c', 'assembler/expand.c', 'assembler/expression.c',
  'assembler/instruction.c', 'assembler/mistakes.c', 'assembler/names.c', 'assembler/slice.c',
  'assembler/source.c', 'assembler/tokens.c')
subdir('backend')
