trace_reader_sources = files('decode.c', 'reader.c', 'support.c')
if command_sources.length() > 0
  command_sources += trace_reader_sources
endif
