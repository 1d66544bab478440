applications += 'cg'
command_sources += files('cg.c', 'kernels.c')
