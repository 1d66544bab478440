subdir('base')
subdir('model')
subdir('trace')
subdir('machine')
subdir('data')
subdir('graph')
subdir('plan')
subdir('dispatch')
subdir('run')
subdir('workers')
subdir('replay')
subdir('api')
subdir('kernel')

# Checking the invariants on every change costs time, so it is for builds that are not about speed.
if get_option('optimization') in ['0', 'g'] or get_option('b_sanitize') != 'none'
  invariant_args = ['-DHD_CHECK_INVARIANTS']
else
  invariant_args = []
endif

# None of these limits where the library runs. The tuning keeps GCC from clearing small structs with `rep stos`.
# TLS descriptors would be nearly as fast, but under dlopen() a glibc before 2.40 lets them clobber vector registers.
speed_args = cc.get_supported_arguments('-fno-semantic-interposition', '-mprfchw', '-mtune=icelake-server')
# GCC's check for a null pointer uses the flags of an `add` that the linker turns into a `lea` under this model.
if not get_option('b_sanitize').contains('undefined')
  speed_args += cc.get_supported_arguments('-ftls-model=initial-exec')
endif

library_needs = [threads, hwloc, opencl.partial_dependency(compile_args: true, includes: true), libm, libdl]

# Tests link this archive, so that they can add a driver and fail allocations.
heddle_objects = static_library('heddle-objects', library_sources, include_directories: private_include,
                                dependencies: library_needs, gnu_symbol_visibility: 'hidden', pic: true,
                                c_args: [invariant_args, speed_args, '-fexceptions']) # see heddle_record()
heddle_internal_dep = declare_dependency(link_whole: heddle_objects, include_directories: private_include,
                                         dependencies: [library_needs, opencl])

# Its first number is the soname's, which rises whenever programs must be rebuilt.
library_version = is_wheel ? '1' : '1.0.0' # a wheel cannot hold symbolic links
exports = meson.current_source_dir() / 'exports.map'
# This compiles nothing, but heddle-uninstalled.pc takes its include folder from here. base/openmp.c explains initfirst.
# It is never unloaded, since threads that have used it call it as they end.
libheddle = library('heddle', objects: heddle_objects.extract_all_objects(recursive: false),
                    link_args: ['-Wl,--version-script=' + exports, '-Wl,-z,initfirst', '-Wl,-z,nodelete'],
                    link_depends: exports,
                    include_directories: public_include, dependencies: library_needs,
                    version: library_version, install: true)
heddle_dep = declare_dependency(link_with: libheddle, include_directories: public_include, dependencies: threads)
meson.override_dependency('heddle', heddle_dep)

pkgconfig = import('pkgconfig')
pkgconfig.generate(libheddle, description: 'A task-graph runtime for CPUs and GPUs')

subdir('formats')
subdir('lab')
subdir('mpi')
if not is_wheel
  subdir('starpu')
endif
