cgraph = dependency('libcgraph', required: get_option('tools'), include_type: 'system')
expat = dependency('expat', required: get_option('tools'))
heddle_lab_dep = disabler()
lab_internal_dep = disabler()
if not formats_dep.found() or not cgraph.found() or not expat.found()
  subdir_done()
endif

graph_sources = files('generate.c', 'graph.c', 'graph_data.c', 'graph_finish.c', 'graph_load.c', 'read_dax.c',
                      'read_dot.c', 'read_saga.c', 'read_stg.c', 'read_trace.c', 'read_wfformat.c')
lab_sources = graph_sources + files('api.c', 'area.c', 'classic.c', 'durations.c', 'durations_file.c',
                                    'durations_measured.c', 'durations_stored.c', 'figures.c', 'flow.c', 'network.c',
                                    'parts.c', 'peak.c', 'sweep.c', 'trial.c', 'write_graph.c')
lab_needs = [formats_dep, cgraph, expat, jansson, libm, threads]
z3 = dependency('z3', required: get_option('solver'), include_type: 'system')
if z3.found()
  lab_sources += files('optimal.c', 'solve.c')
endif

# Tests link this archive, so that they can look inside a graph.
lab_objects = static_library('lab-objects', lab_sources, dependencies: [lab_needs, z3], gnu_symbol_visibility: 'hidden',
                             pic: true, c_args: z3.found() ? '-DHAVE_SOLVER' : [])
lab_internal_dep = declare_dependency(link_with: lab_objects, dependencies: lab_needs)

# Its internal names have no prefix, so it is installed only as a shared library, which hides them.
if get_option('default_library') == 'static'
  heddle_lab_dep = lab_internal_dep
  subdir_done()
endif
lab_exports = meson.current_source_dir() / 'exports.map'
libheddle_lab = shared_library('heddle-lab', objects: lab_objects.extract_all_objects(recursive: false),
                               dependencies: [lab_needs, z3], link_args: '-Wl,--version-script=' + lab_exports,
                               link_depends: lab_exports, version: library_version, install: true,
                               install_rpath: '$ORIGIN')
heddle_lab_dep = declare_dependency(link_with: libheddle_lab, dependencies: heddle_dep)
meson.override_dependency('heddle-lab', heddle_lab_dep)
pkgconfig.generate(libheddle_lab, description: 'Task graphs from files and generators, simulated by Heddle',
                   libraries: libheddle)
