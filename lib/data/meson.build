library_sources += files('arrive.c', 'blocks.c', 'change.c', 'checksum.c', 'claim.c', 'copy.c', 'cut.c', 'directory.c',
                         'evict.c', 'failed.c', 'names.c', 'objects.c', 'parcel.c', 'parts.c', 'pinning.c', 'plan.c',
                         'request.c', 'resize.c', 'shape.c', 'staging.c', 'store.c', 'tidy.c', 'transfer.c', 'views.c')
