library_sources += files('book.c', 'costs.c', 'follower.c', 'gaps.c', 'graph.c', 'planner.c')
