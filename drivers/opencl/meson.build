library_sources += files('api.c', 'device.c', 'discover.c', 'errors.c', 'memory.c', 'status.c', 'vendors.c', 'watch.c')
subdir('kernel')
