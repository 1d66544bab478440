library_sources += files('acquire.c', 'call.c', 'cost.c', 'cpu_worker.c', 'data_api.c', 'device_worker.c', 'end.c',
                         'family.c', 'info.c', 'lanes.c', 'machine.c', 'neighbours.c', 'devices.c', 'place.c', 'policy.c', 'process.c',
                         'query.c', 'queue.c', 'service.c', 'simulate.c', 'sleep.c', 'stage.c', 'stall.c', 'start.c', 'submit.c',
                         'take.c', 'wait.c', 'record.c', 'replay.c', 'fusion.c',
                         'capture.c', 'handover.c')
