stand_in = shared_library('cuda', 'devices.c', 'memory.c', 'streams.c', 'refused.c', soversion: '1',
                          include_directories: private_include, dependencies: threads)
stand_in_folder = meson.current_build_dir()
