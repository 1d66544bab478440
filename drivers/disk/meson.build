library_sources += files('disk.c', 'extents.c')
