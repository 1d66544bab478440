under_asan = get_option('b_sanitize').contains('address') and cc.get_id() == 'gcc'
if python_package.length() == 0 or (get_option('b_sanitize') != 'none' and not under_asan)
  subdir_done()
endif

python_variables = test_variables + {'PYTHONPATH': meson.project_build_root() / 'lib' / 'python',
                                     'PYTHONDONTWRITEBYTECODE': '1',
                                     'MPLBACKEND': 'agg', 'MPLCONFIGDIR': meson.current_build_dir() / 'matplotlib'}
if under_asan
  # The interpreter is not built for it, and leaks at exit. The sanitizer looks for C++'s throw as it starts.
  python_variables += {
    'LD_PRELOAD': run_command(cc.cmd_array(), '-print-file-name=libasan.so', check: true).stdout().strip() + ' libstdc++.so.6',
    'ASAN_OPTIONS': test_variables['ASAN_OPTIONS'] + ':detect_leaks=0',
    'PYTHONMALLOC': 'malloc'}
endif
pytest = ['-m', 'pytest', '-q', '-rs', '-o', 'cache_dir=' + meson.current_build_dir() / 'pytest']
test('python', python, args: [pytest, meson.current_source_dir()], env: python_variables, depends: python_package,
     suite: 'python', timeout: 900)
test('python-stand-in', python, args: [pytest, files('test_cuda.py')], depends: [python_package, stand_in],
     env: python_variables + {'LD_LIBRARY_PATH': stand_in_folder, 'TEST_STAND_IN': '1'}, suite: 'python', timeout: 900)
