# The C++, Fortran and MPI examples are built with the tests of those parts.
example_variables = {
  'XDG_CACHE_HOME': meson.project_build_root() / 'test-cache',
  'POCL_CACHE_DIR': meson.project_build_root() / 'test-cache' / 'pocl',
}

examples = {}
foreach name : ['first', 'tiles', 'halos', 'kernel', 'solve', 'replay', 'transpose', 'recursion', 'groups', 'control',
                'mistakes']
  examples += {name: executable(name, name + '.c', dependencies: [heddle_dep, libm])}
endforeach
if not is_disabler(heddle_lab_dep)
  examples += {'study': executable('study', 'study.c', dependencies: heddle_lab_dep)}
endif
# The OpenMP runtimes are not built for the sanitizers.
example_openmp = dependency('openmp', required: false)
if example_openmp.found() and get_option('b_sanitize') == 'none'
  examples += {'wide': executable('wide', 'wide.c', dependencies: [heddle_dep, example_openmp])}
endif
if cuda_toolkit.found()
  examples += {'solve-cublas': executable('solve-cublas', 'solve.c', 'gemm_cublas.c', c_args: '-DWITH_CUBLAS',
                                          dependencies: [heddle_dep, libm, cuda_toolkit])}
endif

foreach name, example : examples
  if name != 'mistakes'
    test('example-' + name, example, env: example_variables, suite: 'manual', timeout: 300)
  endif
endforeach

if not is_disabler(heddle_command)
  foreach name : ['nearest', 'planner']
    test('example-' + name, heddle_command,
         args: ['policy', 'check', shared_module(name, name + '.c', dependencies: heddle_dep), '--seeds', '20'],
         env: example_variables, suite: 'manual', timeout: 300)
  endforeach
endif
