run_heddle_dep = disabler()
if is_disabler(heddle_command)
  subdir_done()
endif

run_heddle = static_library('run-heddle', 'run_heddle.c', include_directories: [public_include, '../support'],
                            c_args: [suite_args, '-DBUILT_HEDDLE="@0@"'.format(heddle_command.full_path())],
                            dependencies: [check, jansson])
run_heddle_dep = declare_dependency(link_with: run_heddle, include_directories: '.',
                                    dependencies: [suite_dep, heddle_dep, jansson])
