library_sources += files('core.c', 'device.c', 'help.c', 'idle.c', 'issue.c', 'simulate.c', 'simulated.c', 'stopwatch.c', 'threads.c',
                         'watch.c')
