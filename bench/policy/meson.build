executable('order', 'order.c', dependencies: [heddle_dep, libm])

if not is_variable('application_sources') or is_disabler(heddle_command)
  subdir_done()
endif

# From an archive the linker takes only what is used, and so leaves MPI out.
policy_applications = static_library('applications', application_sources, c_args: command_args,
                                     dependencies: command_needs)
executable('policies', 'policies.c', c_args: [command_args, dense_args], include_directories: bench_include,
           link_with: policy_applications, dependencies: command_needs)
