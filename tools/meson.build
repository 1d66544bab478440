heddle_command = disabler()
if not formats_dep.found()
  subdir_done()
endif

command_include = [include_directories('.'), client_include]
command_sources = []
command_needs = [heddle_dep, jansson, libm]
command_args = []
subcommands = []

foreach part : ['cli', 'info', 'run', 'policy', 'model', 'tracing', 'lab']
  if part != 'run' or not is_wheel # the applications would bring a BLAS
    subdir(part)
  endif
endforeach

subcommand_list = ''
foreach name : subcommands
  subcommand_list += 'X(@0@)'.format(name)
endforeach

if command_sources.length() > 0
  heddle_command = executable('heddle', command_sources, include_directories: command_include,
                              c_args: [command_args, '-DSUBCOMMANDS=' + subcommand_list],
                              dependencies: command_needs, install: true,
                              install_dir: is_wheel ? wheel_folder : get_option('bindir'),
                              install_rpath: is_wheel ? '' : '$ORIGIN' / '..' / get_option('libdir'))
endif
