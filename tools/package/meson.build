# What is installed for other build systems and languages.

# A compiled module suits only the compiler that made it, so the source is installed.
heddle_fortran_source = files('../../include/fortran/heddle.f90')
install_subdir('../../include/fortran', strip_directory: true, install_dir: get_option('includedir') / 'heddle')

cmake_folder = get_option('libdir') / 'cmake' / 'heddle'
foreach name : ['heddle-config', 'heddle-config-version']
  configure_file(input: name + '.cmake.in', output: name + '.cmake', install_dir: cmake_folder, configuration: {
    'VERSION': meson.project_version(),
    'CMAKE_FOLDER': get_option('prefix') / cmake_folder,
    'INCLUDE_FOLDER': get_option('prefix') / get_option('includedir'),
    'POINTER_SIZE': cc.sizeof('void *'),
  })
endforeach
