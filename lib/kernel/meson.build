kernel_reader_sources = files('outline.c', 'parameters.c', 'rewrite.c', 'source.c', 'text.c', 'tokens.c', 'tune.c')
library_sources += kernel_reader_sources
library_sources += files('bind.c', 'cache.c', 'create.c', 'native.c', 'run.c', 'split.c')
