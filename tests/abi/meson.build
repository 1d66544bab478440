test('formats', executable('test-formats', 'formats.c', dependencies: run_heddle_dep,
                           c_args: '-DTESTS="@0@"'.format(meson.project_source_root() / 'tests')),
     suite: 'abi', env: test_variables, depends: heddle_command)

test('pins', executable('test-pins', 'pins.c', c_args: heddle_mpi_dep.found() ? '-DWITH_MPI' : [],
                        dependencies: [suite_dep, heddle_dep, heddle_mpi_dep.partial_dependency(compile_args: true,
                                                                                                includes: true)]),
     suite: 'abi', env: test_variables)

test('growth', executable('test-growth', 'growth.c', dependencies: [suite_dep, heddle_dep]),
     suite: 'abi', env: test_variables)
