runtime_fixture = static_library('runtime-fixture', 'fixture.c', c_args: suite_args,
                                 include_directories: [public_include, '../support', '../support/device'],
                                 dependencies: check)

runtime_openmp = dependency('openmp', language: 'c', required: false)

foreach topic : ['start', 'submit', 'order', 'data', 'tiles', 'modes', 'failure', 'bodies', 'devices', 'memory',
                 'replay', 'wrong_policies', 'host', 'lifetime', 'versions', 'hand_back', 'reports', 'stack', 'groups',
                 'children', 'cores', 'control', 'staging', 'slices', 'tensors', 'kinds', 'temporaries', 'containers',
                 'feeds', 'bundles', 'parcels', 'combinations']
  test(topic, executable('test-' + topic, 'test_@0@.c'.format(topic), link_with: runtime_fixture,
                         link_args: topic == 'host' ? '-Wl,--wrap=hd_cgroup_cpus' : [],
                         dependencies: [suite_dep, test_device_dep] + (topic == 'cores' ? [runtime_openmp] : [])),
       suite: 'runtime', env: test_variables, timeout: 600)
endforeach

localedef = find_program('localedef', required: false)
if localedef.found() and import('fs').exists('/usr/share/i18n/locales/tr_TR')
  turkish = custom_target(output: 'tr_TR.UTF-8', command: [localedef, '-i', 'tr_TR', '-f', 'UTF-8', '@OUTPUT@'],
                          build_by_default: true)
  test('locale', executable('test-locale', 'test_locale.c', link_with: runtime_fixture,
                            c_args: '-DLOCALES="@0@"'.format(meson.current_build_dir()),
                            dependencies: [suite_dep, test_device_dep]),
       suite: 'runtime', env: test_variables, depends: turkish)
endif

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
  test('exceptions', executable('test-exceptions', 'test_exceptions.cpp', dependencies: [suite_dep, heddle_dep],
                                override_options: ['cpp_std=c++17']),
       suite: 'runtime', env: test_variables)
endif

# The sanitizer needs its own addresses free, which some kernels' random layout does not leave it.
setarch = find_program('setarch', required: false)
if get_option('b_sanitize') == 'none' and setarch.found() and cc.has_link_argument('-fsanitize=thread')
  sanitized_program = executable('test-sanitized_program', 'test_sanitized_program.c', c_args: '-fsanitize=thread',
                                 link_args: '-fsanitize=thread', dependencies: [suite_dep, heddle_dep])
  test('sanitized_program', setarch, args: ['-R', sanitized_program], suite: 'runtime', env: test_variables,
       timeout: 600)
endif

subdir('random')

if find_program('spin', required: false).found()
  foreach model : ['sleep', 'children', 'ring', 'shards', 'gangs']
    test(model + '-model', find_program('models/check.sh'), args: files('models' / model + '.pml'), suite: 'runtime',
         timeout: 600)
  endforeach
endif
