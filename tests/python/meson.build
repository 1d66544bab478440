if python_package.length() == 0 or get_option('b_sanitize') != 'none'
  subdir_done()
endif

python_variables = test_variables + {'PYTHONPATH': meson.project_build_root() / 'lib' / 'python',
                                     'PYTHONDONTWRITEBYTECODE': '1',
                                     'MPLBACKEND': 'agg', 'MPLCONFIGDIR': meson.current_build_dir() / 'matplotlib'}
pytest = ['-m', 'pytest', '-q', '-rs', '-o', 'cache_dir=' + meson.current_build_dir() / 'pytest']
test('python', python, args: [pytest, meson.current_source_dir()], env: python_variables, depends: python_package,
     suite: 'python', timeout: 900)
test('python-stand-in', python, args: [pytest, files('test_cuda.py')], depends: [python_package, stand_in],
     env: python_variables + {'LD_LIBRARY_PATH': stand_in_folder, 'TEST_STAND_IN': '1'}, suite: 'python', timeout: 900)
