check = dependency('check', required: get_option('tests'))
if not check.found()
  subdir_done()
endif

subdir('support')
foreach area : ['drivers', 'runtime', 'command', 'kernel', 'policy', 'model', 'trace', 'lab', 'mpi']
  subdir(area)
endforeach
