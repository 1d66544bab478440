if not heddle_mpi_dep.found()
  subdir_done()
endif

executable('pingpong', 'pingpong.c', include_directories: bench_include, dependencies: heddle_mpi_dep)
executable('submission', 'submission.c', include_directories: bench_include, dependencies: heddle_mpi_dep,
           export_dynamic: true)

# Debian builds the peers against its default MPI.
peer_blas = [dependency('openblas', required: false, include_type: 'system'),
             dependency('lapacke', required: false, include_type: 'system')]
if mpi_package != '' or not peer_blas[0].found() or not peer_blas[1].found()
  subdir_done()
endif

starpu_mpi = dependency('starpumpi-1.4', 'starpumpi-1.3', required: false, include_type: 'system')
if starpu_mpi.found()
  executable('with-starpu', 'with_starpu.c', include_directories: bench_include,
             dependencies: [starpu_mpi, mpi, peer_blas, libm])
endif

scalapack = dependency('scalapack-openmpi', required: false)
if scalapack.found()
  executable('cholesky-scalapack', 'cholesky_scalapack.c', include_directories: bench_include,
             dependencies: [scalapack, mpi, peer_blas, libm])
endif
