subcommands += 'policy'
command_sources += files('check.c', 'new.c', 'policy.c', 'trial.c')
command_needs += libdl
