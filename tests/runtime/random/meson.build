# The program model needs no runtime, so other executors can use it.
random_program = static_library('random-program', 'program.c', 'shapes.c', 'tasks.c', 'nested.c', 'generate.c', 'check.c',
                                include_directories: private_include)
random_program_dep = declare_dependency(link_with: random_program, include_directories: include_directories('.'))

random_sources = ['test_random.c', 'run.c', 'bodies.c', 'data.c', 'objects.c', 'scopes.c', 'placer.c',
                  'on_test_device.c', 'on_opencl.c']
random_needs = [suite_dep, test_device_dep, random_program_dep]
if cuda_toolkit.found()
  random_sources += custom_target(
    input: 'on_cuda.cu', output: 'on_cuda.o', depfile: 'on_cuda.d',
    command: [nvcc, '-c', '-O2', '-I', meson.project_source_root() / 'include', '-Xcompiler',
              '-fPIC,-fno-exceptions,-fno-threadsafe-statics', '-MD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@'])
  random_needs += declare_dependency(compile_args: '-DWITH_CUDA_TOOLKIT', dependencies: cuda_toolkit)
endif

test('random', executable('test-random', random_sources, include_directories: '..', link_with: runtime_fixture,
                          dependencies: random_needs),
     suite: 'runtime',
     env: test_variables, timeout: 600)
