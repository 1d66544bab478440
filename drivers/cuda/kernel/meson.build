cuda_prelude = fs.read('prelude.cuh').replace('\\', '\\\\').replace('\n', '\\n').replace('"', '\\"')
library_sources += files('module.c', 'nvrtc.c', 'translate.c')
library_sources += configure_file(output: 'cuda_prelude.h', configuration: {'CUDA_PRELUDE': '"' + cuda_prelude + '"'})
