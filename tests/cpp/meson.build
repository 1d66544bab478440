if not add_languages('cpp', native: false, required: false)
  subdir_done()
endif

test('cpp', executable('test-cpp', 'main.cpp', 'tasks.cpp', 'failures.cpp', 'devices.cpp', cpp_args: '-fsigned-char',
                       dependencies: [suite_dep, heddle_dep, threads, libdl, opencl], override_options: 'cpp_std=c++17'),
     env: test_variables + {'LD_LIBRARY_PATH': stand_in_folder}, depends: stand_in, suite: 'runtime', timeout: 600)

if cuda_toolkit.found() and get_option('b_sanitize') == 'none'
  bodies_example = custom_target(
    input: '../../doc/examples/bodies.cu', output: 'bodies.o', depfile: 'bodies.d',
    command: [nvcc, '-c', '-std=c++17', '-I', meson.project_source_root() / 'include', '-Xcompiler', '-fPIC', '-MD', '-MF',
              '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@'])
  test('example-bodies', executable('bodies', bodies_example, dependencies: [heddle_dep, cuda_toolkit], link_language: 'cpp'),
       env: test_variables, suite: 'manual')
endif
