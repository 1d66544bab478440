/* How a new child wakes a sleeping core, or its parent's, as in lib/dispatch/children.c and lib/workers/help.c.
 *
 * No fence follows the adding of a child, so here that store may take effect as late as the release of the
 * list's lock. The sleeper says that it sleeps, and then looks under that lock. The core that adds the children
 * is busy for good, and each blocks until both have started, so the idle core and the waiting parent must each
 * take one. BROKEN looks without the lock. */
#define CHILDREN 2
#define IDLE 0
#define PARENT 1

bool locked, awaited, asleep[2], rung[2];
byte listed, started, sleepers, searchers = 1, sleeping_parents;

inline lock()
{
    atomic { !locked -> locked = true }
}

inline leave_state(who)
{
    atomic { left = asleep[who]; asleep[who] = false }
    if
    :: left && who == IDLE -> searchers++; sleepers--
    :: else
    fi
}

inline wake(who)
{
    leave_state(who);
    atomic { rung[who] = rung[who] || left; left = false }
}

active [2] proctype core()
{
    bool found, left;
    do
    :: if
       :: listed > 0 -> lock(); atomic { found = listed > 0; listed = listed - found; locked = false }
       :: else
       fi;
       if
       :: found -> break
       :: else
       fi;
       rung[_pid] = false;
       if
       :: _pid == PARENT -> awaited = true; sleeping_parents++; asleep[_pid] = true
       :: else -> sleepers++; asleep[_pid] = true; searchers--
       fi;
#ifdef BROKEN
       found = listed > 0;
#else
       lock();
       atomic { found = listed > 0; locked = false }
#endif
       found || rung[_pid];
       found = false;
       leave_state(_pid);
       if
       :: _pid == PARENT -> sleeping_parents--; awaited = false
       :: else
       fi
    od;
    started++;
    started == CHILDREN
}

active proctype submitter()
{
    bool wakes_parent, wakes_core, left;
    byte child;
    for (child : 1 .. CHILDREN) {
        lock();
        wakes_parent = sleeping_parents > 0;
        wakes_parent = wakes_parent && awaited;
        wakes_parent = wakes_parent && asleep[PARENT];
        wakes_core = sleepers > 0;
        listed++;
        locked = false;
        if
        :: wakes_parent -> wake(PARENT)
        :: else
        fi;
        if
        :: wakes_core && searchers == 0 -> wake(IDLE)
        :: else
        fi
    }
}
