if is_disabler(heddle_command)
  subdir_done()
endif

foreach name : ['prediction', 'speed']
  executable(name, name + '.c', 'shell.c', include_directories: bench_include, dependencies: [jansson, libm])
endforeach
if not is_disabler(dense_dep)
  executable('kernels', 'kernels.c', include_directories: bench_include, dependencies: [openblas, lapacke, libm])
endif
if cuda_toolkit.found()
  executable('card-kernels', 'card_kernels.c', include_directories: bench_include, dependencies: [cuda_toolkit, libm])
endif
