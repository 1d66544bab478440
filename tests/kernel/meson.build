kernel_workers = static_library('kernel-workers', 'workers.c', include_directories: [public_include, '../support'],
                                c_args: suite_args, dependencies: check)

# The first four use the shared library, as a program would. A kernel file with a plain char needs the flag on Arm.
kernel_tests = {}
foreach name : ['language', 'arguments', 'sources', 'complex', 'overrides', 'beside', 'cache', 'nvrtc']
  linked = kernel_tests.keys().length() < 4 ? heddle_dep : heddle_internal_dep
  kernel_tests += {name: executable('kernel-' + name, name + '.c', link_with: kernel_workers,
                                    c_args: ['-fsigned-char', '-DSOURCE_FOLDER="@0@"'.format(meson.current_source_dir())],
                                    dependencies: [suite_dep, linked])}
  test('kernel-' + name, kernel_tests[name], env: test_variables, suite: 'kernel', timeout: 600)
endforeach

test('kernel-shortage', executable('kernel-shortage', 'shortage.c', link_with: kernel_workers,
                                   link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup',
                                   dependencies: [suite_dep, heddle_internal_dep]),
     env: test_variables, suite: 'kernel', timeout: 600)

# As on Arm, whichever this machine is. GCC needs its own dialect for all the spellings.
test('kernel-char', executable('kernel-char', 'char.c', link_with: kernel_workers, dependencies: [suite_dep, heddle_dep],
                               c_args: '-funsigned-char', override_options: ['c_std=gnu11']),
     env: test_variables, suite: 'kernel', timeout: 600)

if nvcc.found()
  test('kernel-cuda-types', executable('kernel-cuda-types', 'cuda_types.c', link_with: kernel_workers,
                                       dependencies: [suite_dep, heddle_dep, cuda_headers]),
       env: test_variables, suite: 'kernel', timeout: 600)
endif

subdir('nvrtc_choice')

# A second implementation of OpenCL, which also finds races and stray accesses.
oclgrind = find_program('oclgrind', required: false)
if oclgrind.found() and get_option('b_sanitize') == 'none'
  test('kernel-language-oclgrind', oclgrind, suite: 'kernel', timeout: 600,
       args: ['--data-races', '--check-api', '--log', meson.current_build_dir() / 'oclgrind.log', kernel_tests['language']],
       env: test_variables + {'CK_RUN_CASE': 'subset', 'HEDDLE_CUDA': '0'})
endif

if not is_disabler(run_heddle_dep)
  test('kernel-fft', executable('kernel-fft', 'fft.c', dependencies: run_heddle_dep), env: test_variables,
       depends: heddle_command, suite: 'kernel', timeout: 600)
endif

# With CC=clang: ninja tests/kernel/fuzz-outline
if cc.get_id() == 'clang'
  executable('fuzz-outline', 'fuzz_outline.c', kernel_reader_sources, '../../lib/base/error.c',
             '../../drivers/cuda/kernel/translate.c', '../../drivers/opencl/kernel/translate.c',
             include_directories: private_include, c_args: '-fsanitize=fuzzer,address,undefined',
             link_args: '-fsanitize=fuzzer,address,undefined', build_by_default: false)
endif
