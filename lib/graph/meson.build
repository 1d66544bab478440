library_sources += files('access.c', 'create.c', 'hand_back.c', 'histories.c', 'infer.c', 'invariants.c', 'lifecycle.c',
                         'loans.c', 'memo.c', 'memo_notes.c', 'outcomes.c', 'overlaps.c', 'reduce.c', 'registry.c',
                         'scope.c', 'shard.c', 'slices.c', 'submit.c', 'task.c', 'temporaries.c', 'values.c', 'versions.c')
