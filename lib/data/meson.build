library_sources += files('checksum.c', 'claim.c', 'copy.c', 'datum.c', 'evict.c', 'names.c', 'pinning.c', 'plan.c',
                         'pool.c', 'request.c', 'staging.c', 'store.c', 'transfer.c')
