/* How CPU workers sleep and are woken, as in lib/dispatch/wake.c and lib/workers/idle.c. Every
 * statement is one sequentially consistent operation there. Each producer has an intake, which it opens at its
 * first task, and a worker looks at the open ones one after another.
 *
 * Each task blocks until all have started, so the run deadlocks if any task lies in a queue while a worker
 * sleeps. BROKEN takes out the last searcher's duty to wake the next, which must be noticed. */
#define WORKERS 2
#define PRODUCERS 2
#define TASKS 2

byte queued[PRODUCERS], open_intakes, unsubmitted = TASKS, started;
short sleepers, searchers;
bool asleep[WORKERS], rung[WORKERS];

/* Whoever takes a worker out of its sleep also counts it as a searcher. */
inline leave_state(who, left)
{
    atomic { left = asleep[who]; asleep[who] = false }
    if
    :: left -> searchers++; sleepers--
    :: else
    fi
}

inline wake_cpu_worker()
{
    if
    :: searchers > 0
    :: else ->
        for (other : 0 .. WORKERS - 1) {
            leave_state(other, done);
            if
            :: done -> rung[other] = true; break
            :: else
            fi
        }
    fi;
    atomic { other = 0; done = false }
}

/* Sets `done` if it sees a task, and takes that if it is told to. */
inline look(takes)
{
    atomic { other = open_intakes; done = false }
    do
    :: atomic {
           other > 0 && !done ->
           other--;
           done = queued[other] > 0;
           queued[other] = queued[other] - (takes && done)
       }
    :: else -> other = 0; break
    od
}

inline doze()
{
    rung[_pid] = false; /* it reads the bell's count */
    sleepers++;
    asleep[_pid] = true;
    searchers--;
    look(false);
    if
    :: done
    :: else ->
end_asleep:
        rung[_pid]
    fi;
    leave_state(_pid, done)
}

active [WORKERS] proctype worker()
{
    bool done;
    byte other;
    searchers++;
    do
    :: look(true);
        if
        :: done -> break
        :: else -> doze()
        fi
    od;
    atomic { done = searchers <= 1; searchers-- } /* less, if its waker has yet to count it */
#ifndef BROKEN
    if
    :: done && sleepers > 0 ->
        look(false);
        if
        :: done -> wake_cpu_worker()
        :: else
        fi
    :: else
    fi;
#endif
    started++;
    started == TASKS
}

active [PRODUCERS] proctype producer()
{
    bool done;
    byte other, own = PRODUCERS;
    do
    :: atomic { unsubmitted > 0 -> unsubmitted-- }
       if
       :: own == PRODUCERS -> atomic { own = open_intakes; open_intakes++ }
       :: else
       fi;
       queued[own]++;
        if
        :: sleepers > 0 -> wake_cpu_worker()
        :: else
        fi
    :: unsubmitted == 0 -> break
    od;
    started == TASKS
}
