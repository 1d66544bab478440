subcommands += 'machine'
command_sources += files('machine.c')

if is_disabler(heddle_lab_dep)
  subdir_done()
endif

subcommands += ['graph', 'simulate', 'compare', 'explore']
command_sources += files('compare.c', 'explore.c', 'figures.c', 'graph.c', 'output.c', 'plot.c', 'report.c', 'results.c',
                         'setup.c', 'simulate.c', 'statistics.c', 'study.c')
command_needs += heddle_lab_dep
