test_device = static_library('test-device', 'rig.c', 'memory.c', 'lanes.c', 'program.c',
                             include_directories: private_include, dependencies: threads)
test_device_dep = declare_dependency(link_with: test_device, include_directories: include_directories('.'),
                                     dependencies: heddle_internal_dep)
