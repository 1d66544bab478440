library_sources += files('disk.c')
