# StarPU's interface. Its headers, and all that has StarPU's names, are installed in folders of their
# own, so that they hide a real StarPU only when they are asked for.
heddle_starpu_dep = dependency('', required: false)
heddle_starpumpi_dep = dependency('', required: false)
if is_wheel or not get_option('starpu').require(get_option('default_library') != 'static',
                                                error_message: 'StarPU\'s interface is a shared library').allowed()
  subdir_done()
endif

starpu_header_folder = get_option('includedir') / 'heddle' / 'starpu'
starpu_prefix = get_option('libdir') / 'heddle' / 'starpu'
install_subdir('../../include/starpu', strip_directory: true, install_dir: starpu_header_folder,
               exclude_files: heddle_mpi_dep.found() ? [] : 'starpu_mpi.h')

# Programs include StarPU's other headers by name. Each is <starpu.h> here, with a toolkit's header where it had one.
starpu_aliases = {'cublas_v2': ['cublas_v2.h'], 'cusolver': ['cusolverDn.h', 'cusolverSp.h'], 'cusparse': ['cusparse.h'],
                  'cublasLt': ['cublasLt.h']}
foreach name : ['bound', 'cublas', 'cuda', 'data', 'data_filters', 'data_interfaces', 'disk', 'driver', 'fxt', 'hash',
                'helper', 'hipblas', 'opencl', 'perfmodel', 'profiling', 'rand', 'sched_ctx', 'scheduler', 'stdlib', 'task',
                'task_bundle', 'task_dep', 'task_util', 'thread', 'thread_util', 'worker']
  starpu_aliases += {name: []}
endforeach
foreach name, headers : starpu_aliases
  includes = ''
  foreach header : headers
    includes += '#ifdef STARPU_USE_CUDA\n#include <@0@>\n#endif\n'.format(header)
  endforeach
  configure_file(input: 'alias.h.in', output: 'starpu_@0@.h'.format(name), configuration: {'TOOLKIT': includes},
                 install_dir: starpu_header_folder)
endforeach

starpu_include = include_directories('../../include/starpu', '.')
starpu_exports = meson.current_source_dir() / 'exports.map'
# They are never unloaded, since threads that have used them call them as they end.
starpu_link_args = ['-Wl,--version-script=' + starpu_exports, '-Wl,-z,nodelete']
starpu_features = ['-DSTARPU_USE_OPENCL=1']
starpu_sources = files('access.c', 'acquire.c', 'arrays.c', 'attempts.c', 'binding.c', 'codelets.c', 'compact.c',
                       'contexts.c', 'copy.c', 'cuda.c', 'datum.c', 'dense.c', 'dependencies.c', 'disk.c', 'drivers.c',
                       'filters.c', 'gates.c', 'handle.c', 'hints.c', 'insert.c', 'issue.c', 'launch.c', 'layer.c',
                       'lifetime.c', 'memory.c', 'models.c', 'multiformat.c', 'opencl.c', 'order.c', 'partition.c',
                       'pools.c', 'profiling.c', 'spares.c', 'sparse.c', 'start.c', 'tags.c', 'task.c', 'transfers.c',
                       'values.c', 'workers.c') + pool_sources
libheddle_starpu = shared_library('heddle-starpu', starpu_sources, c_args: [starpu_features, speed_args],
                                  include_directories: [starpu_include, client_include],
                                  dependencies: [heddle_dep, hwloc, opencl, libm, libdl], link_args: starpu_link_args,
                                  link_depends: starpu_exports, version: library_version, install: true,
                                  install_rpath: '$ORIGIN')
heddle_starpu_dep = declare_dependency(link_with: libheddle_starpu, include_directories: starpu_include,
                                       compile_args: starpu_features, dependencies: [heddle_dep, hwloc, opencl])
meson.override_dependency('heddle-starpu', heddle_starpu_dep)

# As with StarPU itself, programs see CUDA if its toolkit was there when the library was built.
starpu_flags = starpu_features
# nvcc takes these flags too, and refuses -pthread and -Wl.
starpu_libraries = ['-L${libdir}', '-lheddle-starpu', '-lheddle', '-lOpenCL', '-lpthread', hwloc]
if cuda_toolkit.found()
  starpu_flags += ['-DSTARPU_USE_CUDA=1', '-I' + cuda_root / 'include']
  foreach folder : cuda_libdirs
    starpu_libraries += fs.is_dir(folder) ? ['-L' + folder] : []
  endforeach
  starpu_libraries += ['-lcudart', '-lcublas', '-lcusolver']
endif
starpu_packages = {'starpu': starpu_libraries}

if heddle_mpi_dep.found()
  starpumpi_sources = files('mpi/collectives.c', 'mpi/insert.c', 'mpi/messages.c', 'mpi/owners.c', 'mpi/start.c',
                            'mpi/transfers.c', 'mpi/values.c') + mpi_engine_sources
  libheddle_starpumpi = shared_library('heddle-starpumpi', starpumpi_sources, include_directories: client_include,
                                       dependencies: [heddle_starpu_dep, mpi], link_args: starpu_link_args,
                                       link_depends: starpu_exports, version: library_version, install: true,
                                       install_rpath: '$ORIGIN')
  heddle_starpumpi_dep = declare_dependency(link_with: libheddle_starpumpi, dependencies: [heddle_starpu_dep, mpi])
  meson.override_dependency('heddle-starpumpi', heddle_starpumpi_dep)
  starpu_packages += {'starpumpi': ['-L${libdir}', '-lheddle-starpumpi', starpu_libraries, mpi]}
endif

foreach name, libraries : starpu_packages
  # Build systems ask these for StarPU's version. None requires another, so that one folder in the path is enough.
  foreach file : ['heddle-' + name, name + '-1.4', name + '-1.3', 'lib' + name]
    pkgconfig.generate(name: file, filebase: file, version: '1.4.12', libraries: libraries,
                       extra_cflags: starpu_flags,
                       description: 'StarPU\'s interface, on Heddle ' + meson.project_version(), subdirs: 'heddle/starpu',
                       variables: {'as_starpu': '${libdir}/heddle/starpu'},
                       install_dir: file.startswith('heddle') ? get_option('libdir') / 'pkgconfig' : starpu_prefix)
  endforeach
endforeach

# Other builds look for StarPU's headers and libraries under a prefix, so the same folder is laid out as one. A program
# that is linked there finds the libraries there too.
starpu_soname = '.so.' + library_version.split('.')[0]
starpu_links = {'lib/libheddle' + starpu_soname: '../../../libheddle' + starpu_soname}
foreach name : starpu_packages.keys()
  starpu_links += {'lib/libheddle-' + name + starpu_soname: '../../../libheddle-' + name + starpu_soname}
  foreach version : ['1.3', '1.4']
    starpu_links += {'include/starpu' / version: get_option('prefix') / starpu_header_folder,
                     'lib/lib@0@-@1@.so'.format(name, version): '../../../libheddle-' + name + starpu_soname}
  endforeach
endforeach
foreach link, target : starpu_links
  install_symlink(fs.name(link), install_dir: starpu_prefix / fs.parent(link), pointing_to: target)
endforeach
