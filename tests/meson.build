check = dependency('check', required: get_option('tests'))
if not check.found()
  subdir_done()
endif

subdir('support')
foreach area : ['command', 'host', 'abi', 'drivers', 'runtime', 'kernel', 'policy', 'model', 'trace', 'lab', 'mpi', 'package',
                'cpp', 'python', 'starpu']
  subdir(area)
endforeach
