subcommands += 'info'
command_sources += files('info.c')
