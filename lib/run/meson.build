library_sources += files('announce.c', 'claim.c', 'end.c', 'family.c', 'feed.c', 'gang.c', 'handover.c', 'hold.c', 'lane_choice.c',
                         'lane_end.c', 'lanes.c', 'launch.c', 'openmp.c', 'service.c', 'stage.c', 'submission.c')
