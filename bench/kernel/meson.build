plain_loops = static_library('plain-loops', 'loops.c', include_directories: public_include,
                             override_options: ['optimization=3'])
kernel_bench_sources = files('main.c')
kernel_bench_needs = [heddle_dep, libm]
kernel_bench_args = []

if cuda_toolkit.found() and is_variable('fft_dep')
  cufft = cc.find_library('cufft', dirs: cuda_libdirs, required: false)
  if cufft.found()
    kernel_bench_sources += [files('card.c'), custom_target(input: 'by_hand.cu', output: 'by_hand.o', command: [
      nvcc, '-O3', '-gencode=arch=compute_75,code=compute_75', '-gencode=arch=compute_90,code=sm_90',
      '-Xcompiler=-fPIC,-fno-exceptions,-fno-threadsafe-statics', '-c', '@INPUT@', '-o', '@OUTPUT@'])]
    kernel_bench_needs += [cuda_toolkit, cufft, fft_dep]
    kernel_bench_args += '-DHAVE_CUFFT'
  endif
endif

kernel_bench = executable('kernels', kernel_bench_sources, include_directories: bench_include, link_with: plain_loops,
                          c_args: kernel_bench_args, dependencies: kernel_bench_needs)
benchmark('kernels', kernel_bench, timeout: 300)
