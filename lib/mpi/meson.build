heddle_mpi_dep = dependency('', required: false)
mpi_package = get_option('mpi_package')
mpi = mpi_package == '' ? dependency('mpi', language: 'c', required: get_option('mpi'), include_type: 'system') \
                        : dependency(mpi_package, required: get_option('mpi'), include_type: 'system')
if not mpi.found()
  subdir_done()
endif

# libheddle-starpumpi is built on these too.
mpi_engine_sources = files('engine.c', 'image.c', 'polling.c', 'share.c')
mpi_sources = mpi_engine_sources + files('agree.c', 'audit.c', 'call.c', 'cluster.c', 'compare.c', 'copies.c',
                                         'cuda_aware.c', 'directory.c', 'halt.c', 'history.c', 'invalidate.c',
                                         'ownership.c', 'process.c', 'progress.c', 'receive.c', 'reduction.c', 'send.c',
                                         'start.c', 'submit.c', 'table.c', 'tasks.c', 'wait.c', 'wire.c')
mpi_exports = meson.current_source_dir() / 'exports.map'
# It is never unloaded, since dlclose() would leave its on_exit() handler behind.
libheddle_mpi = library('heddle-mpi', mpi_sources, dependencies: [heddle_dep, mpi, libdl],
                        gnu_symbol_visibility: 'hidden',
                        include_directories: client_include,
                        link_args: ['-Wl,--version-script=' + mpi_exports, '-Wl,-z,nodelete'], link_depends: mpi_exports,
                        version: library_version, install: true, install_rpath: '$ORIGIN')
heddle_mpi_dep = declare_dependency(link_with: libheddle_mpi, dependencies: [heddle_dep, mpi])
meson.override_dependency('heddle-mpi', heddle_mpi_dep)
pkgconfig.generate(libheddle_mpi, description: 'Heddle across the ranks of an MPI program',
                   libraries: [libheddle, mpi])
