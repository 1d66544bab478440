library_sources += files('builtin.c')

foreach name : ['auto.c', 'auto_reuse.c', 'eager.c', 'lws.c']
  if fs.exists(name)
    library_sources += files(name)
  endif
endforeach
