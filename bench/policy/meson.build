if not is_variable('application_sources') or is_disabler(heddle_command)
  subdir_done()
endif

executable('policies', 'policies.c', application_sources, c_args: [command_args, dense_args],
           include_directories: bench_include, dependencies: command_needs)
