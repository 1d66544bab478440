csr_sources = files('csr.c')
command_sources += csr_sources
