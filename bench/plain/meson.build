if not cuda_toolkit.found() or not dense_openmp.found() or is_disabler(get_variable('dense_dep', disabler()))
  subdir_done()
endif

plain_kernel = custom_target(input: 'kernels.cu', output: 'kernels.o', command: [
  nvcc, '-O3', '-gencode=arch=compute_75,code=compute_75', '-gencode=arch=compute_90,code=sm_90',
  '-Xcompiler=-fPIC,-fno-exceptions,-fno-threadsafe-statics', '-c', '@INPUT@', '-o', '@OUTPUT@'])
executable('plain', 'cholesky.c', 'common.c', 'main.c', 'mlp.c', 'ragged.c', 'round_trips.c', 'small.c', 'staged.c',
           'stream.c', '../dense/gpu.c', plain_kernel, c_args: dense_args,
           include_directories: bench_include, dependencies: [dense_dep, dense_openmp, cuda_toolkit])
