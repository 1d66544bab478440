library_sources += files('infer.c', 'invariants.c', 'lifecycle.c', 'loans.c', 'memo.c', 'outcomes.c', 'reduce.c', 'registry.c', 'scope.c', 'submit.c', 'task.c', 'tiles.c', 'versions.c')
