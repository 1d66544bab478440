# All but main() is a library, which the benchmarks of the applications use too.
cli = static_library('cli', 'files.c', 'guess.c', 'line.c', 'output.c', include_directories: command_include,
                     dependencies: [jansson, libm])
cli_dep = declare_dependency(link_with: cli, include_directories: command_include,
                             dependencies: [formats_dep, jansson, libm])
command_sources += files('main.c')
command_needs += cli_dep
