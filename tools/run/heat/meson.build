applications += 'heat'
command_sources += files('heat.c', 'kernels.c')
