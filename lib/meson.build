subdir('base')
subdir('model')
subdir('trace')
subdir('data')
subdir('graph')
subdir('engine')
subdir('kernel')

library_needs = [threads, hwloc, opencl, libm, libdl]

# Tests link this archive, so that they can add a driver and fail allocations.
heddle_objects = static_library('heddle-objects', library_sources, include_directories: private_include,
                                dependencies: library_needs, gnu_symbol_visibility: 'hidden', pic: true,
                                c_args: cc.get_supported_arguments('-fno-semantic-interposition', '-mprfchw'))
heddle_internal_dep = declare_dependency(link_whole: heddle_objects, include_directories: private_include,
                                         dependencies: library_needs)

libheddle = library('heddle', objects: heddle_objects.extract_all_objects(recursive: false),
                    dependencies: library_needs, version: meson.project_version(), install: true)
heddle_dep = declare_dependency(link_with: libheddle, include_directories: public_include, dependencies: threads)
meson.override_dependency('heddle', heddle_dep)

pkgconfig = import('pkgconfig')
pkgconfig.generate(libheddle, description: 'A task-graph runtime for CPUs and GPUs')

subdir('mpi')
