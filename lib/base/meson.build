# libheddle-starpu has pools of its own.
pool_sources = files('pool.c')
library_sources += pool_sources
library_sources += files('boxes.c', 'error.c', 'openmp.c', 'options.c', 'quota.c', 'ranges.c', 'sync.c', 'table.c', 'thread.c',
                         'ticker.c', 'topology.c', 'values.c')
