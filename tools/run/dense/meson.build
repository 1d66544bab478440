openblas = dependency('openblas', required: get_option('tools'), include_type: 'system')
lapacke = dependency('lapacke', required: get_option('tools'), include_type: 'system')
dense_dep = disabler()
if not openblas.found() or not lapacke.found()
  subdir_done()
endif

dense_sources = files('cholesky.c', 'codelets.c', 'cpu.c', 'exchanges.c', 'gemm.c', 'lu.c', 'lu_factors.c',
                      'plan.c', 'substitute.c', 'tiles.c')
dense_needs = [app_dep, openblas, lapacke]
dense_args = []

if cuda_toolkit.found()
  dense_sources += files('cuda.c', 'cuda_libraries.c', 'cuda_products.c')
  dense_sources += custom_target(
    input: 'cuda_kernels.cu', output: 'cuda_kernels.o', depend_files: 'cuda_kernels.h',
    command: [nvcc, '-c', '-O2', '-Xcompiler=-fPIC,-fno-exceptions,-fno-threadsafe-statics',
              '-gencode=arch=compute_75,code=compute_75', '-gencode=arch=compute_90,code=sm_90',
              '@INPUT@', '-o', '@OUTPUT@'])
  # With a static CUDA runtime, the command starts on a machine that has no toolkit.
  dense_needs += [cuda_headers, cc.find_library('cudart_static', dirs: cuda_libdirs), libdl]
  cuda_libdir = fs.is_dir(cuda_libdirs[0]) ? cuda_libdirs[0] : cuda_libdirs[1]
  dense_args += ['-DHAVE_CUDA', '-DTOOLKIT_LIBRARIES="@0@"'.format(cuda_libdir)]
endif

clblast = dependency('clblast', method: 'pkg-config', required: false, include_type: 'system')
if clblast.found()
  dense_sources += files('opencl.c')
  dense_sources += custom_target(
    input: 'opencl_kernels.cl', output: 'opencl_kernels.inc', capture: true,
    command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'])
  dense_needs += [clblast, opencl]
  dense_args += '-DHAVE_CLBLAST'
endif

dense = static_library('dense', dense_sources, c_args: dense_args, dependencies: dense_needs)
dense_dep = declare_dependency(link_with: dense, include_directories: '.', dependencies: dense_needs)
command_needs += dense_dep
applications += ['cholesky', 'gemm', 'lu']
