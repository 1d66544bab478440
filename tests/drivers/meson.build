subdir('stand_in')

driver_support = static_library('driver-support', 'subject.c', 'step.c', c_args: suite_args,
                                include_directories: [private_include, '../support', '../support/device'],
                                dependencies: [check, opencl])
driver_needs = [declare_dependency(link_with: driver_support), suite_dep, test_device_dep]
two_opencl = test_variables + {'POCL_DEVICES': 'pthread pthread', 'POCL_MAX_PTHREAD_COUNT': '2'}
on_stand_in = test_variables + {'LD_LIBRARY_PATH': stand_in_folder, 'CK_RUN_CASE': 'cuda', 'TEST_NEEDS': 'cuda peer'}

oclgrind = find_program('oclgrind', required: false)
foreach name : ['conformance', 'installed', 'guest']
  program = executable(name, name + '.c', dependencies: driver_needs)
  test(name, program, env: two_opencl, suite: 'drivers', timeout: 300)
  test(name + '-stand-in', program, env: on_stand_in, depends: stand_in, suite: 'drivers', timeout: 300)
  if name == 'installed' and oclgrind.found() and get_option('b_sanitize') == 'none'
    test(name + '-oclgrind', oclgrind, args: program, env: test_variables + {'CK_RUN_CASE': 'termination'},
         suite: 'drivers')
  endif
endforeach

test('extents', executable('extents', 'extents.c', dependencies: [suite_dep, heddle_internal_dep]),
     env: test_variables, suite: 'drivers', timeout: 300)
test('amd', executable('amd', 'amd.c', dependencies: [suite_dep, heddle_internal_dep]),
     env: test_variables, suite: 'drivers')
test('injection', executable('injection', 'injection.c', dependencies: driver_needs), env: test_variables,
     suite: 'drivers')
test('two-gpus', executable('two-gpus', 'two_gpus.c', link_with: stand_in, dependencies: driver_needs),
     env: test_variables, suite: 'drivers', timeout: 300)

if nvcc.found()
  test('declarations', executable('declarations', 'declarations.c', include_directories: private_include,
                                  dependencies: [suite_dep, cuda_headers]), suite: 'drivers')
endif
