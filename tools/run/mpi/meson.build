if heddle_mpi_dep.found()
  command_sources += files('ranks.c')
  command_needs += heddle_mpi_dep
  command_args += '-DHAVE_MPI'
endif
