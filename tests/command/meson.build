run_heddle_dep = disabler()
if is_disabler(heddle_command)
  subdir_done()
endif

run_heddle = static_library('run-heddle', 'run_heddle.c', include_directories: [public_include, '../support'],
                            c_args: [suite_args, '-DBUILT_HEDDLE="@0@"'.format(heddle_command.full_path())],
                            dependencies: [check, jansson])
run_heddle_dep = declare_dependency(link_with: run_heddle, include_directories: '.',
                                    dependencies: [suite_dep, heddle_dep, jansson])

test('matrix-market', executable('test-matrix-market', 'matrix_market.c', dependencies: [suite_dep, app_dep]),
     suite: 'command', env: test_variables)

if not is_disabler(dense_dep)
  dense_bodies = ['-DWITH_CUDA=@0@'.format(cuda_toolkit.found().to_int()),
                  '-DWITH_CLBLAST=@0@'.format(clblast.found().to_int())]
  traces = '-DTRACES="@0@"'.format(meson.project_source_root() / 'tests' / 'trace' / 'samples')
  names = ['cli'] + (is_disabler(ordering_dep) ? [] : ['dense', 'multifrontal', 'solving'])
  foreach name : names + (is_disabler(heddle_lab_dep) ? [] : ['overwrite'])
    test(name, executable('test-' + name, name + '.c', c_args: [dense_bodies, traces], dependencies: run_heddle_dep),
         suite: 'command', env: test_variables, depends: heddle_command, timeout: 1200)
  endforeach
  test('wide-bodies', executable('test-wide-bodies', 'wide_bodies.c', dependencies: [suite_dep, dense_dep]),
       suite: 'command', env: test_variables)
endif

# With CC=clang: ninja tests/command/fuzz-matrix-market
if cc.get_id() == 'clang'
  executable('fuzz-matrix-market', 'fuzz_matrix_market.c', matrix_market_sources,
             include_directories: [app_include, client_include],
             c_args: '-fsanitize=fuzzer,address,undefined', link_args: '-fsanitize=fuzzer,address,undefined',
             dependencies: [heddle_dep, libm], build_by_default: false)
endif

subdir('iterative')
