library_sources += files('boxes.c', 'error.c', 'openmp.c', 'options.c', 'quota.c', 'ranges.c', 'sync.c', 'table.c', 'thread.c',
                         'ticker.c', 'topology.c', 'values.c')
