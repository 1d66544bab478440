subcommands += 'model'
command_sources += files('model.c')
