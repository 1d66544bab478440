dense_openmp = dependency('openmp', required: false)
if not dense_openmp.found() or is_disabler(get_variable('dense_dep', disabler()))
  subdir_done()
endif

executable('dense', 'cpu.c', 'dense.c', cuda_toolkit.found() ? 'gpu.c' : [], c_args: dense_args,
           include_directories: bench_include, dependencies: [dense_dep, dense_openmp, cuda_toolkit])
