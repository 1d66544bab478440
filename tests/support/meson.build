# Check's macros use GNU extensions and format strings that the strict warnings reject.
suite_args = cc.get_supported_arguments('-Wno-gnu-zero-variadic-macro-arguments', '-Wno-format-extra-args')
suite_main = static_library('suite-main', 'main.c', 'folder.c', c_args: suite_args, include_directories: public_include,
                            dependencies: check)
suite_dep = declare_dependency(link_whole: suite_main, include_directories: include_directories('.'),
                               compile_args: suite_args, dependencies: [check, libm])

test_variables = {
  'TEST_SHARED_FOLDER': meson.project_source_root() / '..' / 'shared',
  'XDG_CACHE_HOME': meson.project_build_root() / 'test-cache',
  'POCL_CACHE_DIR': meson.project_build_root() / 'test-cache' / 'pocl',
  'POCL_SIGFPE_HANDLER': '0',
  'CK_DEFAULT_TIMEOUT': '120',
}
if get_option('b_sanitize') != 'none'
  # PoCL's compiler swaps a thread's signal stack where the processor has large registers, and AddressSanitizer
  # would then unmap what it never mapped. Its leak check can crash on the thread-local storage of loaded libraries.
  test_variables += {
    'ASAN_OPTIONS': 'protect_shadow_gap=0:use_sigaltstack=0:intercept_tls_get_addr=0',
    'LSAN_OPTIONS': 'suppressions=' + meson.current_source_dir() / 'pocl-leaks.txt',
    'TSAN_OPTIONS': 'suppressions=' + meson.current_source_dir() / 'library-locks.txt',
    'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
  }
endif

subdir('device')
