fft_transform = static_library('fft-transform', 'transform.c', include_directories: public_include,
                               c_args: '-fno-lto') # for HEDDLE_EMBED
fft_dep = declare_dependency(link_with: fft_transform, include_directories: '.', dependencies: [heddle_dep, libm])

applications += 'fft'
command_sources += files('fft.c')
command_needs += fft_dep.partial_dependency(links: true)
