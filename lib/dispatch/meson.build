library_sources += files('children.c', 'cost.c', 'failure.c', 'neighbours.c', 'place.c', 'policy.c', 'push.c',
                         'query.c', 'queue.c', 'runtime.c', 'take.c', 'wake.c')
