executable('slowdown', 'slowdown.c', include_directories: bench_include, dependencies: heddle_dep)
