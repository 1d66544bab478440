subcommands += 'machine'
command_sources += files('machine.c')

cgraph = dependency('libcgraph', required: get_option('tools'), include_type: 'system')
expat = dependency('expat', required: get_option('tools'))
lab_dep = disabler()
if not cgraph.found() or not expat.found()
  subdir_done()
endif

graph_sources = files('flow.c', 'generate.c', 'graph.c', 'graph_data.c', 'graph_finish.c', 'graph_load.c',
                      'read_dax.c', 'read_dot.c', 'read_saga.c', 'read_stg.c', 'read_trace.c', 'read_wfformat.c')
lab_needs = [cli_dep, cgraph, expat]

# The tests and benchmarks use these too. Whoever links them adds trace_reader_sources.
lab = static_library('lab', graph_sources, 'classic.c', 'network.c', 'text.c', 'trial.c', dependencies: lab_needs)
lab_dep = declare_dependency(link_with: lab, dependencies: lab_needs)

subcommands += ['graph', 'simulate', 'compare', 'explore']
command_sources += files('compare.c', 'explore.c', 'plot.c', 'report.c', 'results.c', 'simulate.c',
                         'statistics.c', 'study.c', 'sweep.c', 'write_graph.c')
command_needs += lab_dep

z3 = dependency('z3', required: get_option('solver'), include_type: 'system')
if z3.found()
  command_sources += files('optimal.c', 'solve.c')
  command_needs += z3
  command_args += '-DHAVE_SOLVER'
endif
