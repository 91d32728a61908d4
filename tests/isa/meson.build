suites += {'isa': files('isa.c', 'assembler.c', 'declarations.c', 'mistakes.c', 'tile_code.c')}
suites += {'pipeline': files('pipeline/properties.c', 'pipeline/reference.c')}
suites += {'long-vectors': files('pipeline/long_vectors.c')}
suites += {'programs': files('programs.c')}
