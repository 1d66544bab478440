test('iterative', executable('iterative', 'iterative.c', dependencies: run_heddle_dep), depends: heddle_command,
     env: test_variables + {'POCL_DEVICES': 'pthread pthread', 'POCL_MAX_PTHREAD_COUNT': '2'},
     suite: 'command', timeout: 600)

test('csr', executable('csr', 'csr.c', csr_sources, include_directories: app_include,
                       dependencies: [suite_dep, test_device_dep]), env: test_variables, suite: 'command')
