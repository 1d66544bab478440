app_include = include_directories('.')
app_framework = static_library('app', 'host.c', 'matrix_market.c', 'measure.c', 'sides.c', 'system.c',
                               'transport.c', dependencies: cli_dep)
app_dep = declare_dependency(link_with: app_framework, include_directories: app_include, dependencies: cli_dep)
matrix_market_sources = files('matrix_market.c')

# Each folder adds to `applications`, and to command_sources, command_needs and command_args.
applications = []
other_sources = command_sources
command_sources = []
foreach folder : ['dense', 'csr', 'cg', 'multifrontal', 'heat', 'fft', 'mpi']
  subdir(folder)
endforeach
application_sources = command_sources # the benchmark of policies links them too
command_sources += other_sources

application_list = ''
foreach name : applications
  application_list += 'X(@0@)'.format(name)
endforeach

subcommands += 'run'
command_sources += files('run.c')
command_needs += app_dep
command_args += ['-DAPPLICATIONS=' + application_list, '-DAPPLICATION_NAMES="@0@"'.format(', '.join(applications))]
