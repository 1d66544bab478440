# What libheddle-lab and the command both need to read and write files. Each links its own copy.
jansson = dependency('jansson', required: get_option('tools'))
zlib = dependency('zlib', required: get_option('tools'))
formats_sources = files('decode.c', 'input.c', 'reader.c', 'support.c', 'text.c')
formats_dep = dependency('', required: false)
if jansson.found() and zlib.found()
  formats = static_library('formats', formats_sources, include_directories: client_include, dependencies: zlib,
                           gnu_symbol_visibility: 'hidden', pic: true)
  formats_dep = declare_dependency(link_with: formats, include_directories: client_include, dependencies: heddle_dep)
endif
