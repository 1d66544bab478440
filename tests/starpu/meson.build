if not heddle_starpu_dep.found()
  subdir_done()
endif

starpu_fixture = static_library('starpu-fixture', 'fixture.c', c_args: suite_args, include_directories: '../support',
                                dependencies: [check, heddle_starpu_dep])
starpu_suite_dep = declare_dependency(link_with: starpu_fixture, include_directories: client_include,
                                      dependencies: [suite_dep, heddle_starpu_dep])

foreach name : ['tasks', 'workers', 'data', 'filters', 'random']
  program = executable('starpu-' + name, name + '.c', dependencies: starpu_suite_dep)
  test('starpu-' + name, program, env: test_variables, suite: 'starpu', timeout: 300)
  if name not in ['tasks', 'workers']
    test('starpu-' + name + '-stand-in', program, depends: stand_in, suite: 'starpu', timeout: 300,
         env: test_variables + {'LD_LIBRARY_PATH': stand_in_folder, 'TEST_DEVICE': 'cuda', 'TEST_NEEDS': 'cuda'})
  endif
  # Under a sanitizer, PoCL takes longer than all the rest.
  if name not in ['tasks', 'workers'] and get_option('b_sanitize') == 'none'
    test('starpu-' + name + '-opencl', program, suite: 'starpu', timeout: 300,
         env: test_variables + {'TEST_DEVICE': 'opencl', 'POCL_MAX_PTHREAD_COUNT': '1'})
  endif
endforeach

test('starpu-headers', find_program('headers.sh'), suite: 'starpu',
     args: [meson.project_source_root() / 'include/starpu', cuda_toolkit.found() ? cuda_root / 'include' : ''])

if heddle_starpumpi_dep.found() and mpirun.found()
  starpu_ranks = executable('starpu-ranks', 'ranks.c', dependencies: [starpu_suite_dep, heddle_starpumpi_dep])
  # MPI's own leaks cannot be told from ours once it is finalised.
  ranks_variables = environment(mpi_variables + {'CK_FORK': 'no', 'HEDDLE_MODELS': 'off', 'LSAN_OPTIONS': 'detect_leaks=0'})
  ranks_variables.append('TSAN_OPTIONS', 'suppressions=' + meson.current_source_dir() / '../mpi/mpi-races.txt', separator: ':')
  test('starpu-ranks', mpirun, args: ['-n', '4', starpu_ranks], env: ranks_variables, suite: 'starpu', timeout: 300)
endif
