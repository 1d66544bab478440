library_sources += files('capture.c', 'fusion.c', 'record.c', 'replay.c')
