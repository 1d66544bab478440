"""A policy and a planner as classes, compared in simulation and then run on this machine."""

import heddle
import numpy as np
from heddle import blas, lab, plot
from matplotlib import pyplot


class Soonest(heddle.Policy):
    def ready(self, job: heddle.Job) -> None:
        job.place(job.best_worker(), key=-job.critical_path)


class LongestFirst(heddle.Policy):
    def plan(self, plan: heddle.Plan) -> None:
        for task in plan.order(plan.seconds):
            plan.book(task)


runs = lab.compare("layered:tasks=40:ccr=0.2,1,5", [Soonest, LongestFirst, "heft", "dmda"], seeds=10)
print(lab.summarise(runs))
plot.sweep(runs, "ccr")
pyplot.savefig("sweep.pdf")

result = lab.simulate("cholesky:tiles=6", Soonest, "cpu=4")
print(result.makespan / result.lower_bound, result.schedule.head())
plot.gantt(result)
pyplot.savefig("gantt.pdf")

a = np.eye(512) * 4
with heddle.runtime(Soonest):
    blas.cholesky(a, 128)
assert (a == np.eye(512) * 2).all()
