library_sources += files('claim.c', 'end.c', 'family.c', 'gang.c', 'handover.c', 'hold.c', 'lanes.c', 'launch.c',
                         'openmp.c', 'service.c', 'stage.c', 'submission.c')
