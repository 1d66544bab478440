/* Two shards that take a datum from each other, and link to each other's tasks, as in lib/graph/shard.c.
 *
 * Each has one slot, which it reuses as soon as its task has ended. One submits tasks on the datum, or on
 * nothing shared. No edge may be added to a task that only has the slot of the one that is meant, serials must
 * rise along every edge, and a reused slot must get a later serial than its last task's successors.
 * BROKEN links without a visit. */
#define ROUNDS 2
#define BLOCK 4
#define NOBODY 2

bool takeover, locked[2];
byte owner, writer = NOBODY, writer_serial; /* of the datum, and its history */
byte serials, next[2] = 1, last[2];
byte begun[2], under_way[2], seen[2];       /* the two halves of `visits`, and `visits_seen` */
bool live[2];
byte serial[2], successor[2];               /* of the task in each slot, and of the latest linked to it */

#define me _pid
#define other (1 - _pid)

inline take(lock)
{
    atomic { !lock -> lock = true }
}

inline take_over()
{
    if
    :: atomic { !takeover -> takeover = true }
    :: atomic { takeover -> locked[me] = false } take(takeover); take(locked[me])
    fi;
    if
    :: owner != me -> take(locked[other]); owner = me; locked[other] = false; begun[me]++
    :: else
    fi;
    has_takeover = true
}

inline draw_serial()
{
    if
    :: next[me] > last[me] || begun[me] != seen[me] ->
        atomic { under_way[me] == 0 -> seen[me] = begun[me] }
        if
        :: next[me] <= last[me] && serials == last[me]
        :: else -> atomic { next[me] = serials + 1; serials = serials + BLOCK; last[me] = serials }
        fi
    :: else
    fi;
    atomic { serial[me] = next[me]; next[me]++; assert(serial[me] > successor[me]) }
}

inline follow()
{
#ifndef BROKEN
    atomic { begun[other]++; under_way[other]++ }
#endif
    if
    :: live[other] && serial[other] == writer_serial ->
        atomic { /* the exchange of the head of its list, which fails if it has ended */
            if
            :: live[other] ->
                assert(serial[other] == writer_serial && serial[other] < serial[me]);
                successor[other] = serial[me]
            :: else
            fi
        }
    :: else
    fi;
#ifndef BROKEN
    under_way[other]--
#endif
}

active [2] proctype submitter()
{
    byte round;
    bool uses_datum, has_takeover;
    for (round : 1 .. ROUNDS) {
        take(locked[me]);
        if
        :: uses_datum = true
        :: uses_datum = false
        fi;
        if
        :: uses_datum && owner != me -> take_over()
        :: else
        fi;
        !live[me];
        draw_serial();
        if
        :: uses_datum ->
            if
            :: writer == other -> follow()
            :: else
            fi;
            atomic { assert(owner == me); writer = me; writer_serial = serial[me] }
        :: else
        fi;
        live[me] = true;
        atomic { takeover = takeover && !has_takeover; has_takeover = false }
        locked[me] = false
    }
}

active proctype workers()
{
end:
    do
    :: atomic { live[0] -> live[0] = false }
    :: atomic { live[1] -> live[1] = false }
    od
}
