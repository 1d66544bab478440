metis = cc.find_library('metis', has_headers: 'metis.h', required: get_option('tools'))
ordering_dep = disabler()
if not metis.found() or is_disabler(dense_dep)
  subdir_done()
endif

# The comparison with CHOLMOD in bench/ takes the same ordering.
ordering = static_library('ordering', 'ordering.c', dependencies: [app_dep, metis])
ordering_dep = declare_dependency(link_with: ordering, include_directories: '.', dependencies: [app_dep, metis])

multifrontal = static_library('multifrontal', 'bundle.c', 'kernels.c', 'multifrontal.c', 'plan.c', 'solve.c',
                              'submit.c', 'supernodes.c', 'tree.c', dependencies: [dense_dep, ordering_dep])
command_needs += declare_dependency(link_with: multifrontal, dependencies: metis)
applications += 'multifrontal'
