install_headers('heddle.h')
install_subdir('heddle', install_dir: get_option('includedir'))
