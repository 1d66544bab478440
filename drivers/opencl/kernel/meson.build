opencl_prelude = fs.read('prelude.cl').replace('\\', '\\\\').replace('\n', '\\n').replace('"', '\\"')
library_sources += files('launch.c', 'program.c', 'translate.c')
library_sources += configure_file(output: 'opencl_prelude.h', configuration: {'OPENCL_PRELUDE': '"' + opencl_prelude + '"'})
