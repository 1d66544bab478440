/* How tasks of several cores get their gangs, as in lib/run/gang.c. Each step there is under one lock.
 *
 * Workers take tasks of any width at any moment, also between a look at the gangs and the next. A body may wait
 * for children, join gangs meanwhile, and at any moment want a gang of its own. A worker that is left asleep, or
 * a gang that never forms, shows as a deadlock. BROKEN has the worker that completes a gang wake its leader
 * alone, and not the others that wait to recruit. */
#define WORKERS 4
#define TASKS 3
#define NOBODY 255

byte untaken = TASKS, ended, recruiter = NOBODY;
byte width[WORKERS], size[WORKERS]; /* of the task that it leads, or 0; and of its gang */
byte leader[WORKERS] = NOBODY;      /* that it stands by for */
bool asleep[WORKERS], waits[WORKERS]; /* in a body, for its children */
hidden byte i, count;

#define in_no_gang(w) (leader[w] == NOBODY && !width[w])
#define is_free(w) (in_no_gang(w) && !waits[w])
#define is_formed(w) (width[w] && size[w] == width[w])
#define free_cores ((is_free(0) -> 1 : 0) + (is_free(1) -> 1 : 0) + (is_free(2) -> 1 : 0) + (is_free(3) -> 1 : 0))
#define is_called(w) \
    (recruiter != NOBODY && recruiter != w && (!width[w] || width[recruiter] - size[recruiter] > free_cores))
#define may_move(w) (leader[w] == NOBODY && (!width[w] || is_formed(w) || recruiter == NOBODY || is_called(w)))

inline wake_leaders()
{
    for (i : 0 .. WORKERS - 1) {
        asleep[i] = asleep[i] && !(width[i] && leader[i] == NOBODY && !is_formed(i))
    }
}

inline recruit()
{
    recruiter = _pid;
    count = width[_pid] - 1;
    for (i : 0 .. WORKERS - 1) {
        if
        :: count > 0 && in_no_gang(i) && asleep[i] -> asleep[i] = false; count = count - is_free(i)
        :: else
        fi
    }
}

inline join()
{
    leader[_pid] = recruiter;
    size[recruiter]++;
    if
    :: is_formed(recruiter) ->
        asleep[recruiter] = false;
#ifndef BROKEN
        wake_leaders();
#endif
        recruiter = NOBODY
    :: else
    fi
}

inline run_and_dismiss()
{
    count = 1;
    for (i : 0 .. WORKERS - 1) {
        if
        :: leader[i] == _pid -> leader[i] = NOBODY; asleep[i] = false; count++
        :: else
        fi
    }
    assert(count == width[_pid]);
    width[_pid] = 0;
    size[_pid] = 0;
    ended++
}

inline lead()
{
    size[_pid] = 1;
    if
    :: width[_pid] = 2
    :: width[_pid] = 3
    :: width[_pid] = 4
    fi
}

active [WORKERS] proctype worker()
{
step:
    atomic {
        if
        :: is_formed(_pid) -> d_step { run_and_dismiss(); skip } goto step
        :: !is_formed(_pid) && leader[_pid] == NOBODY && is_called(_pid) -> d_step { join(); skip } goto stand_by
        :: in_no_gang(_pid) && !is_called(_pid) -> goto take
        :: width[_pid] && !is_formed(_pid) && leader[_pid] == NOBODY && recruiter == NOBODY ->
            d_step { recruit(); skip } goto stand_by
        :: else -> goto stand_by
        fi
    }
take:
    atomic {
        if
        :: untaken > 0 && !waits[_pid] ->
            untaken--;
            if
            :: lead()
            :: waits[_pid] = true
            fi;
            goto step
        :: else -> asleep[_pid] = !is_called(_pid); goto sleep
        fi
    }
stand_by:
    asleep[_pid] = !may_move(_pid);
sleep:
    if
    :: !asleep[_pid] -> goto step
    :: atomic { waits[_pid] && in_no_gang(_pid) -> asleep[_pid] = false; waits[_pid] = false; lead() } goto step
    :: ended == TASKS
    fi
}
