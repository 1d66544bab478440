if is_disabler(heddle_command)
  subdir_done()
endif

foreach name : ['prediction', 'speed']
  executable(name, name + '.c', 'shell.c', include_directories: bench_include, dependencies: [jansson, libm])
endforeach
