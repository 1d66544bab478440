library_sources += files('machine.c', 'machine_file.c', 'presets.c', 'save.c', 'sim.c', 'timeline.c')
