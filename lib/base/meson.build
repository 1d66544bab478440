library_sources += files('error.c', 'options.c', 'quota.c', 'ranges.c', 'sync.c', 'table.c', 'topology.c', 'values.c')
