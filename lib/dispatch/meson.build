library_sources += files('children.c', 'cost.c', 'failure.c', 'forecast.c', 'neighbours.c', 'place.c', 'planner.c', 'policy.c', 'push.c',
                         'query.c', 'queue.c', 'runtime.c', 'take.c', 'wake.c')
