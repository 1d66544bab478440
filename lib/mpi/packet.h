/* What ranks say to each other.
 *
 * A message is a value, or the outcome of a task. It is known by its origin, its destination and its number
 * among that pair's messages. Both ends count alike, because neither may leave out a call that concerns both.
 *
 * Packets all go under one tag. A small value goes in a VALUE packet. A large one is announced by an OFFER;
 * when the receiver has a replica ready it answers with a PULL that names one of a few tags, and the bytes go
 * from replica to replica under it. So tags never run out, no memory waits for a value that is not coming,
 * and a transfer that has begun depends on nothing else, which makes it safe to limit their number.
 *
 * A send task ends only when its OFFER or FAILURE has been answered, and VALUE packets need credit. So the
 * sender's window bounds what a slow receiver has to keep.
 *
 * A packet may list followers, to whom its receiver passes the value on. It answers PASSED_ON when they have
 * it, and only then do the owner's tasks end; that bounds the images which relays keep. */
#ifndef HD_MPI_PACKET_H
#define HD_MPI_PACKET_H

#include <stdbool.h>
#include <stdint.h>

enum {
    SMALL_VALUE = 8192, /* up to this many bytes travel unasked, and need no memory set aside */
    CREDIT_STEP = 64,   /* a peer may have twice this many VALUE packets that it has not used */
    REASON_SIZE = 1024,
    PACKET_TAG = 0,
    SELF_TAG = 1,
    FIRST_PULL_TAG = 2
};

/* The id of a message that only says how a task ended. */
#define NO_DATUM UINT64_MAX

enum packet_kind {
    VALUE,
    OFFER,
    FAILURE,
    PULL,
    DECLINE,
    PASSED_ON,
    CREDIT,
    HALT,
    PROBE,
    PROBE_ANSWER,
    AUDIT
};

typedef struct follower {
    int32_t rank, priority;
    uint64_t number, history; /* for the packet that it gets */
} follower;

/* The followers come after it, then a VALUE's image, a HALT's reason, a probe's history or an AUDIT's step.
 */
typedef struct packet {
    int32_t kind, from;
    int32_t origin, followers;
    uint64_t number, id, bytes;
    uint64_t history; /* the hash of what the origin and the destination have exchanged, up to this message */
    struct delivery *delivery; /* means something to the sender alone, who gets it back in each answer */
    union {
        int32_t unchanged; /* OFFER: the destination has had this very value before */
        int32_t tag;       /* PULL */
        int32_t status;    /* HALT */
    } as;
    uint32_t order; /* of the elements in the image */
} packet;

static inline const follower *followers_of(const packet *p)
{
    return (const follower *)(const void *)(p + 1);
}

static inline const void *payload_of(const packet *p)
{
    return followers_of(p) + p->followers;
}

/* A message as the program's thread knows it. */
typedef struct envelope {
    int peer, priority;
    uint64_t number, history;
    uint64_t id, bytes; /* of the datum; where its size varies, 0 until the sender knows it */
    uint32_t order;     /* of its elements */
} envelope;

#endif
