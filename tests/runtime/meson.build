runtime_fixture = static_library('runtime-fixture', 'fixture.c', c_args: suite_args,
                                 include_directories: [public_include, '../support', '../support/device'],
                                 dependencies: check)

runtime_openmp = dependency('openmp', language: 'c', required: false)

foreach topic : ['start', 'submit', 'order', 'data', 'tiles', 'modes', 'failure', 'bodies', 'devices', 'memory',
                 'replay', 'wrong_policies', 'host', 'lifetime', 'versions', 'hand_back', 'reports', 'stack', 'groups',
                 'children', 'cores', 'control', 'staging']
  test(topic, executable('test-' + topic, 'test_@0@.c'.format(topic), link_with: runtime_fixture,
                         link_args: topic == 'host' ? '-Wl,--wrap=hd_cgroup_cpus' : [],
                         dependencies: [suite_dep, test_device_dep] + (topic == 'cores' ? [runtime_openmp] : [])),
       suite: 'runtime', env: test_variables, timeout: 600)
endforeach

scarce_calls = []
foreach name : ['malloc', 'calloc', 'aligned_alloc', 'strdup', 'realloc', 'free', 'mmap64', 'pthread_create']
  scarce_calls += '-Wl,--wrap=' + name
endforeach
test('no_memory', executable('test-no_memory', 'test_no_memory.c', 'scarcity.c', link_with: runtime_fixture,
                             link_args: scarce_calls, dependencies: [suite_dep, test_device_dep]),
     suite: 'runtime', env: test_variables, timeout: 600)

if add_languages('cpp', native: false, required: false)
  test('headers', executable('test-headers', 'test_headers.cpp', dependencies: [heddle_dep, opencl],
                             override_options: ['cpp_std=c++17']),
       suite: 'runtime', env: test_variables)
endif

subdir('random')

if find_program('spin', required: false).found()
  foreach model : ['sleep', 'ring']
    test(model + '-model', find_program('models/check.sh'), args: files('models' / model + '.pml'), suite: 'runtime',
         timeout: 600)
  endforeach
endif
