library_sources += files('checksum.c', 'claim.c', 'datum.c', 'evict.c', 'pinning.c', 'pool.c', 'store.c', 'transfer.c')
