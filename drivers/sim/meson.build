library_sources += files('digest.c', 'machine.c', 'machine_file.c', 'presets.c', 'save.c', 'sim.c', 'timeline.c')
