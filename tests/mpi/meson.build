mpirun = find_program('mpirun.' + (mpi_package == '' ? 'default' : mpi_package), 'mpirun', required: false)
if not heddle_mpi_dep.found() or not mpirun.found()
  subdir_done()
endif

# The scenarios take the library's sources, so that stand_ins.c can give it devices and fail its allocations.
mpi_under_test = static_library('heddle-mpi-under-test', mpi_sources, include_directories: [public_include, client_include],
                                dependencies: mpi,
                                c_args: ['-Dheddle_start_with=stand_in_start_with', '-Dmalloc=stand_in_malloc',
                                         '-Dcalloc=stand_in_calloc', '-Drealloc=stand_in_realloc',
                                         '-DMPIX_Query_cuda_support=stand_in_query_cuda_support',
                                         '-Dheddle_cuda_context=stand_in_cuda_context', '-Ddlopen=stand_in_dlopen',
                                         '-Ddlsym=stand_in_dlsym'])
scenarios = executable('scenarios', 'copies.c', 'data.c', 'shapes.c', 'failure.c', 'host.c', 'random.c', 'scenario.c',
                       'stand_ins.c', link_with: mpi_under_test, dependencies: [test_device_dep, mpi])
mpi_example = executable('example', meson.project_source_root() / 'doc/examples/ranks.c', dependencies: heddle_mpi_dep)

mpi_variables = test_variables + {
  'TEST_MPIRUN': mpirun.full_path(),
  'TEST_SCENARIOS': scenarios.full_path(),
  'TEST_EXAMPLE': mpi_example.full_path(),
  # Open MPI: as root, with more ranks than cores, unbound, and over shared memory or loopback alone.
  'OMPI_ALLOW_RUN_AS_ROOT': '1',
  'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM': '1',
  'OMPI_MCA_rmaps_base_oversubscribe': '1',
  'OMPI_MCA_hwloc_base_binding_policy': 'none',
  'OMPI_MCA_mpi_yield_when_idle': '1',
  'OMPI_MCA_pml': 'ob1',
  'OMPI_MCA_btl': 'self,vader',
  'OMPI_MCA_btl_tcp_if_include': 'lo',
  'OMPI_MCA_oob_tcp_if_include': 'lo',
  'OMPI_MCA_ess_singleton_isolated': '1',
  # The same for the launcher of Open MPI 5
  'PRTE_MCA_rmaps_default_mapping_policy': ':oversubscribe',
  'PRTE_MCA_hwloc_default_binding_policy': 'none',
  # MPICH
  'HYDRA_IFACE': 'lo',
  'UCX_TLS': 'self,sm',
  'UCX_NET_DEVICES': 'lo',
  'HWLOC_COMPONENTS': '-opencl,-gl',
}

mpi_suite = executable('mpi', 'launch.c', dependencies: run_heddle_dep)
foreach part : ['library', 'random', 'command']
  part_variables = environment(mpi_variables + {'CK_RUN_CASE': part})
  part_variables.append('TSAN_OPTIONS', 'suppressions=' + meson.current_source_dir() / 'mpi-races.txt', separator: ':')
  part_variables.append('LSAN_OPTIONS', 'suppressions=' + meson.current_source_dir() / 'mpi-leaks.txt',
                        'print_suppressions=0', separator: ':')
  test('mpi-' + part, mpi_suite, env: part_variables, depends: [scenarios, mpi_example, heddle_command],
       timeout: 900, suite: 'mpi')
endforeach
