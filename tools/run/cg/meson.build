applications += 'cg'
command_sources += files('cg.c', 'kernels.c', 'system.c')
