library_sources += files(
  'builtin.c', 'cpop.c', 'darts.c', 'dm.c', 'dmda.c', 'dmdar.c', 'dmdas.c', 'fixed.c', 'heft.c', 'heteroprio.c',
  'peft.c', 'prio.c', 'random.c', 'ws.c',
  'support/costs.c', 'support/deque_model.c', 'support/follower.c', 'support/gaps.c',
  'support/list_schedule.c', 'support/planner.c', 'support/schedule_file.c')

foreach name : ['auto.c', 'auto_reuse.c', 'eager.c', 'lws.c', 'shuffle.c']
  if fs.exists(name)
    library_sources += files(name)
  endif
endforeach
