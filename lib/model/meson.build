library_sources += files('browse.c', 'estimate.c', 'format.c', 'model.c', 'persist.c', 'predict.c', 'store.c')
