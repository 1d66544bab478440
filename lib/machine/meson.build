library_sources += files('devices.c', 'energy.c', 'machine.c', 'nvml.c', 'rapl.c')
