library_sources += files('api.c', 'device.c', 'lanes.c', 'memory.c')
subdir('kernel')
