test('public-headers', find_program('headers.sh'), args: meson.project_source_root() / 'include', timeout: 300)

# Another language's compiler may not link with the C compiler's sanitizers.
if get_option('b_sanitize') != 'none'
  subdir_done()
endif

if add_languages('cpp', required: false, native: false)
  test('example-cpp', executable('scan', '../../doc/examples/scan.cpp', dependencies: heddle_dep,
                                 override_options: 'cpp_std=c++17'), env: test_variables)
endif

if add_languages('fortran', required: false, native: false)
  fortran_module = static_library('heddle-fortran', heddle_fortran_source, override_options: 'fortran_std=f2018',
                                  fortran_args: meson.get_compiler('fortran').get_supported_arguments('-fcheck=bounds,recursion'))
  fortran_programs = {'example-fortran': '../../doc/examples/norm.f90',
                      'example-fortran-steps': '../../doc/examples/steps.f90',
                      'fortran-features': ['expect.f90', 'binding_features.f90'],
                      'fortran-data': ['expect.f90', 'binding_data.f90'],
                      'fortran-control': ['expect.f90', 'binding_control.f90'],
                      'fortran-addresses': ['expect.f90', 'binding_addresses.f90'],
                      'fortran-threads': ['expect.f90', 'binding_threads.f90'],
                      'fortran-binding': ['expect.f90', 'binding.f90', 'binding_header.c']}
  foreach name, sources : fortran_programs
    test(name, executable(name, sources, link_with: fortran_module, dependencies: heddle_dep,
                          link_language: 'fortran', override_options: 'optimization=2'),
         env: test_variables, timeout: 300)
  endforeach
endif
