executable('submitters', 'submitters.c', include_directories: bench_include, dependencies: [heddle_dep, threads])
executable('footprint', 'footprint.c', include_directories: bench_include, dependencies: heddle_dep)

if add_languages('cpp', required: false, native: false)
  cores_tbb = dependency('tbb', version: '>=2021', required: false, include_type: 'system')
  executable('lambdas', 'lambdas.cpp', include_directories: bench_include, dependencies: heddle_dep,
             override_options: ['cpp_std=c++17'])
  executable('recursion', 'recursion.cpp', include_directories: bench_include,
             cpp_args: cores_tbb.found() ? '-DHAVE_TBB' : [], override_options: ['cpp_std=c++17'],
             dependencies: [heddle_dep, cores_tbb, dependency('openmp', language: 'cpp', required: false)])
endif

# Debian keeps each build of OpenBLAS in a folder of its own, beside the one that pkg-config names.
cores_blas = dependency('openblas', required: false, include_type: 'system')
if cores_blas.found()
  cores_blas_folder = cores_blas.get_variable(pkgconfig: 'libdir', default_value: '') / '..' / 'openblas-openmp'
  if fs.is_dir(cores_blas_folder)
    cores_blas = declare_dependency(link_args: [cores_blas_folder / 'libopenblas.so', '-Wl,-rpath,' + cores_blas_folder],
                                    dependencies: cores_blas.partial_dependency(compile_args: true))
  endif
  executable('wide', 'wide.c', include_directories: bench_include, dependencies: [heddle_dep, cores_blas])
endif
