# It takes its own copy of the driver's loader for libcuda, so it builds without the toolkit.
executable('chain', 'main.c', 'with_cuda.c', 'with_opencl.c', cuda_loader,
           include_directories: [bench_include, private_include], dependencies: [heddle_dep, opencl, libdl])
