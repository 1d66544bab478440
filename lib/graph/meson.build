library_sources += files('hand_back.c', 'histories.c', 'infer.c', 'invariants.c', 'lifecycle.c', 'loans.c', 'memo.c',
                         'memo_notes.c', 'outcomes.c', 'partition.c', 'reduce.c', 'registry.c', 'scope.c', 'shard.c',
                         'submit.c', 'task.c', 'tiles.c', 'versions.c')
