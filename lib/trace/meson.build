library_sources += files('file.c', 'streams.c', 'trace.c')
