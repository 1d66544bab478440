library_sources += files('devices.c', 'machine.c')
