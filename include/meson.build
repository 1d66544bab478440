install_headers('heddle.h', 'heddle.hpp')
install_subdir('heddle', install_dir: get_option('includedir'))
