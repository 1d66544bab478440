cuda_loader = files('api.c')
library_sources += cuda_loader + files('device.c', 'graph.c', 'handover.c', 'lanes.c', 'memory.c')
subdir('kernel')
