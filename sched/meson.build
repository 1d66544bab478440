library_sources += files(
  'auto.c', 'auto_choose.c', 'auto_list.c', 'auto_map.c', 'auto_order.c',
  'auto_reuse.c', 'builtin.c', 'cpop.c', 'darts.c', 'dls.c', 'dm.c', 'dmda.c', 'dmdar.c', 'dmdas.c', 'eager.c',
  'etf.c', 'fixed.c', 'heft.c', 'heteroprio.c', 'lookahead.c', 'lws.c', 'maxmin.c', 'minmin.c', 'peft.c', 'prio.c',
  'random.c', 'shuffle.c', 'sufferage.c', 'ws.c',
  'support/deque_model.c', 'support/pairing.c', 'support/schedule_file.c')
