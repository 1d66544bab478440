library_sources += files('acquire.c', 'block.c', 'call.c', 'caller.c', 'control.c', 'data.c', 'drive.c', 'group.c', 'info.c',
                         'process.c', 'regions.c', 'register.c', 'stall.c', 'start.c', 'submit.c', 'wait.c', 'window.c')
