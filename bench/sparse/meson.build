# Debian's libsuitesparse-dev has no pkg-config file before version 7.
cholmod = cc.find_library('cholmod', has_headers: 'suitesparse/cholmod.h', required: false)
if cholmod.found() and not is_disabler(get_variable('ordering_dep', disabler()))
  executable('cholmod', 'cholmod.c', include_directories: bench_include, dependencies: [ordering_dep, cholmod])
endif
