overhead_sources = files('graphs.c', 'measure.c')

executable('overhead', 'compare.c', 'results.c', dependencies: [hwloc, libm])
foreach name, flags : {'heddle': [], 'heddle-labels': '-DWITH_LABELS', 'heddle-devices': '-DWITH_DEVICES'}
  executable('overhead-' + name, overhead_sources, 'with_heddle.c', c_args: flags,
             include_directories: bench_include, dependencies: [heddle_dep, libm])
endforeach
shared_module('serial-policy', 'serial_policy.c', name_prefix: '', dependencies: heddle_dep)

overhead_starpu = dependency('starpu-1.4', 'starpu-1.3', required: false, include_type: 'system')
if overhead_starpu.found()
  foreach name, flags : {'starpu': [], 'starpu-insert': '-DWITH_INSERTION'}
    executable('overhead-' + name, overhead_sources, 'with_starpu.c', c_args: flags,
               include_directories: bench_include, dependencies: [overhead_starpu, libm])
  endforeach
endif

if heddle_starpu_dep.found()
  foreach name, flags : {'heddle-starpu': [], 'heddle-starpu-insert': '-DWITH_INSERTION'}
    executable('overhead-' + name, overhead_sources, 'with_starpu.c', c_args: flags,
               include_directories: bench_include, dependencies: [heddle_starpu_dep, libm])
  endforeach
endif

overhead_parsec = dependency('parsec', version: '>=4.1', required: false, include_type: 'system')
if overhead_parsec.found()
  executable('overhead-parsec', overhead_sources, 'with_parsec.c', include_directories: bench_include,
             dependencies: [overhead_parsec, libm])
endif

if add_languages('cpp', required: false, native: false)
  overhead_taskflow = dependency('taskflow', version: '>=3.6', required: false, include_type: 'system')
  if overhead_taskflow.found()
    executable('overhead-taskflow', overhead_sources, 'with_taskflow.cpp', include_directories: bench_include,
               dependencies: [overhead_taskflow, threads, libm], override_options: ['cpp_std=c++20'])
  endif
endif

overhead_openmp = dependency('openmp', required: false)
if overhead_openmp.found()
  executable(cc.get_id() == 'gcc' ? 'overhead-gcc-openmp' : 'overhead-llvm-openmp', overhead_sources,
             'with_openmp.c', include_directories: bench_include, dependencies: [overhead_openmp, libm])
endif

# LLVM's runtime needs its own compiler.
overhead_clang = find_program('clang', required: false)
if cc.get_id() == 'gcc' and overhead_clang.found()
  overhead_libomp = run_command(overhead_clang, '-fopenmp', '-shared', '-x', 'c', '/dev/null', '-o',
                                meson.current_build_dir() / 'libomp-probe.so', check: false)
  if overhead_libomp.returncode() == 0
    custom_target(input: [overhead_sources, 'with_openmp.c'], output: 'overhead-llvm-openmp',
                  depend_files: ['graphs.h', 'runtime.h', '../timing.h', '../workers.h'], build_by_default: true,
                  command: [overhead_clang, '-O2', '-fopenmp', '-I', meson.current_source_dir() / '..', '@INPUT@',
                            '-lm', '-o', '@OUTPUT@'])
  endif
endif
