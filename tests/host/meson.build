if is_disabler(heddle_command)
  subdir_done()
endif

test('host-facts', executable('facts', 'facts.c', dependencies: [run_heddle_dep, app_dep, hwloc]),
     suite: 'host', env: test_variables, depends: heddle_command)
test('host-setup', executable('setup', 'setup.c', c_args: '-DSOURCES="@0@"'.format(meson.project_source_root()),
                              dependencies: run_heddle_dep), suite: 'host', env: test_variables)

if get_option('default_library') == 'shared'
  test('host-loaded', executable('loaded', 'loaded.c', c_args: '-DLIBRARY="@0@"'.format(libheddle.full_path()),
                                 include_directories: public_include, dependencies: [suite_dep, libdl, threads]),
       suite: 'host', env: test_variables, depends: libheddle)
endif

# The OpenMP runtimes are not built for the sanitizers.
host_openmp = dependency('openmp', required: false)
if host_openmp.found() and get_option('b_sanitize') == 'none' and get_option('default_library') != 'static'
  test('host-threads', executable('threads', 'threads.c', dependencies: [suite_dep, heddle_dep, host_openmp]),
       suite: 'host', env: test_variables + {'OMP_NUM_THREADS': '3'}, timeout: 300)
  linked = executable('linked', 'workers.c', dependencies: [heddle_dep, host_openmp])
  module = shared_module('workers', 'workers.c', dependencies: heddle_dep)
  late = executable('late', 'late.c', dependencies: libdl)
  test('host-openmp', executable('openmp', 'openmp.c', dependencies: run_heddle_dep,
                                 c_args: ['-DLINKED="@0@"'.format(linked.full_path()),
                                          '-DLATE="@0@ @1@"'.format(late.full_path(), module.full_path())]),
       suite: 'host', env: test_variables, depends: [linked, module, late])
endif
