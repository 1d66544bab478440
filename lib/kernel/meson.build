library_sources += files('bind.c', 'cache.c', 'create.c', 'native.c', 'outline.c', 'parameters.c', 'rewrite.c', 'run.c',
                         'source.c', 'split.c', 'text.c', 'tokens.c', 'tune.c')
