library_sources += files('checksum.c', 'claim.c', 'copy.c', 'datum.c', 'evict.c', 'names.c', 'pinning.c', 'plan.c',
                         'pool.c', 'store.c', 'transfer.c')
