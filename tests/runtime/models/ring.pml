/* The stealing queue of lib/dispatch/ring.h: one producer, and thieves that copy a batch before they claim it.
 * Every task must be taken exactly once, even as the producer overwrites slots.
 *
 * BROKEN has thieves copy after the claim, which must be noticed. */
#define SIZE 3
#define TASKS 4
#define THIEVES 2
#define MOST 2

byte slots[SIZE], head, tail;
bool taken[TASKS];

active proctype producer()
{
    byte known_head;
    do
    :: tail == TASKS -> break
    :: tail < TASKS && tail + 1 - known_head > SIZE -> known_head = head
    :: tail < TASKS && tail + 1 - known_head <= SIZE -> slots[tail % SIZE] = tail; tail++
    od
}

inline copy_batch()
{
    for (i : 0 .. count - 1) {
        batch[i] = slots[(seen_head + i) % SIZE]
    }
}

active [THIEVES] proctype thief()
{
    byte seen_tail, seen_head, count, i, batch[MOST];
    bool claimed;
    do
    :: head == TASKS -> break
    :: seen_tail = tail; /* which may be long out of date by the claim */
        seen_head = head;
        do
        :: seen_head >= seen_tail -> break
        :: else ->
            count = ((seen_tail - seen_head + 1) / 2 < MOST -> (seen_tail - seen_head + 1) / 2 : MOST);
#ifndef BROKEN
            copy_batch();
#endif
            atomic {
                claimed = head == seen_head;
                if
                :: claimed -> head = head + count
                :: else -> seen_head = head
                fi
            }
            if
            :: claimed ->
#ifdef BROKEN
                copy_batch();
#endif
                atomic {
                    for (i : 0 .. count - 1) {
                        assert(batch[i] == seen_head + i && !taken[batch[i]]);
                        taken[batch[i]] = true;
                        batch[i] = 0
                    }
                    count = 0
                }
                break
            :: else
            fi
        od
    od
}
