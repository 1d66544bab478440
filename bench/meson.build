if get_option('bench').disabled()
  subdir_done()
endif

bench_include = include_directories('.')
foreach area : ['overhead', 'cores', 'chain', 'dense', 'sparse', 'plain', 'kernel', 'policy', 'trace', 'lab', 'mpi']
  subdir(area)
endforeach
