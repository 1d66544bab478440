kernel_reader_sources = files('outline.c', 'parameters.c', 'rewrite.c', 'source.c', 'text.c', 'tokens.c', 'tune.c')
library_sources += kernel_reader_sources
library_sources += files('bind.c', 'cache.c', 'create.c', 'native.c', 'run.c', 'split.c')

complex_prelude = fs.read('../../include/heddle/kernel_complex.h').replace('#include <heddle/kernel_language.h>', '')
complex_prelude = complex_prelude.replace('\\', '\\\\').replace('\n', '\\n').replace('"', '\\"')
library_sources += configure_file(output: 'complex_prelude.h', configuration: {'COMPLEX_PRELUDE': '"' + complex_prelude + '"'})
