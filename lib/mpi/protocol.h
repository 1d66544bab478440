/* What the parts of the courier share. Only its thread uses these, unless a comment says otherwise.
 *
 * Packets all go under one tag. A small value goes in a VALUE packet. A large one is announced by an OFFER;
 * when the receiver has a replica ready it answers with a PULL that lends one of a few tags, and the bytes go
 * from replica to replica under it. So tags never run out, no memory waits for a value that is not coming,
 * and a transfer that has begun depends on nothing else, which makes it safe to limit their number.
 *
 * A packet may list followers, to whom its receiver passes the value on. It answers PASSED_ON when they have
 * it, and only then do the owner's tasks end; that bounds the images which relays keep. */
#ifndef HD_MPI_PROTOCOL_H
#define HD_MPI_PROTOCOL_H

#include "courier.h"

#include <pthread.h>

enum {
    PULLS_AT_ONCE = 8,
    SENDS_AT_ONCE = 4,
    PACKETS_AT_ONCE = 64, /* MPI slows down with each request that it holds */
    MOST_REQUESTS = 1 + PULLS_AT_ONCE + SENDS_AT_ONCE + PACKETS_AT_ONCE,
    CREDIT_STEP = 64, /* a peer may have twice this many VALUE packets that it has not used */
    PACKET_TAG = 0,
    SELF_TAG = 1,
    FIRST_PULL_TAG = 2
};

enum packet_kind { VALUE, OFFER, FAILURE, PULL, DECLINE, PASSED_ON, CREDIT, HALT, WAITING_EARLY, AUDIT };

typedef struct follower {
    int32_t rank, priority;
    uint64_t number;
} follower;

/* The followers come after it, then a VALUE's image, a HALT's reason or an AUDIT's step. */
typedef struct packet {
    int32_t kind, from;
    int32_t origin, followers;
    uint64_t number, id, bytes;
    struct delivery *ticket; /* means something to the sender alone, who gets it back in each answer */
    union {
        int32_t tag;    /* PULL */
        int32_t status; /* HALT */
        struct {
            uint64_t wait, sent, expected;
        } early;
    } as;
} packet;

static inline const follower *followers_of(const packet *p)
{
    return (const follower *)(const void *)(p + 1);
}

static inline const void *payload_of(const packet *p)
{
    return followers_of(p) + p->followers;
}

/* A message's place in the table. It holds whichever came first: the receive task or the packet. */
typedef struct notice {
    table_node in_table;
    heap_node in_queue;
    incoming *receive;
    packet *packet;
    void *image; /* lands here first, if it has to be unpacked or passed on */
    int tag;
} notice;

typedef struct peer {
    atomic_uint_fast64_t sent, expected; /* messages submitted; written by the program's thread */
    int unused_values;                   /* VALUE packets sent to it and not yet credited */
    int used_values;                     /* and those from it that this rank has yet to credit */
    bool waits_early;
    uint64_t early_wait, early_sent, early_expected;
} peer;

/* Runs when a transfer has ended. */
typedef void transfer_end(courier *c, void *subject, bool whole);

typedef struct pending {
    transfer_end *end;
    void *subject;
    bool receiving;
} pending;

struct courier {
    heddle_runtime *rt;
    MPI_Comm comm;
    int rank, ranks;
    peer *peers;

    /* courier.c. These are shared between threads. */
    _Atomic(event *) inbox;
    atomic_bool asleep, stopping;
    atomic_int halt_status;
    atomic_int_fast64_t freed;
    atomic_uint_fast64_t waits, messages_sent, messages_received, bytes_sent, bytes_received;
    pthread_mutex_t lock; /* for sleeping, and for the first halt */
    pthread_cond_t wake;
    pthread_t thread;
    bool running, halt_is_news;
    struct {
        packet header;
        char reason[REASON_SIZE];
    } halt;
    bool halted; /* the courier has acted on halt_status */

    /* wire.c. Request 0 listens for packets. */
    MPI_Request requests[MOST_REQUESTS];
    pending pendings[MOST_REQUESTS];
    int request_count, packets_in_flight;
    struct letter *first_unsent, *last_unsent;
    packet *listening;
    int64_t packets_unreceived; /* sent less received, which adds up to 0 over all ranks at the end */

    /* send.c */
    version *gathering;
    struct delivery *deliveries;
    heap_node *pulled;
    int sending;
    uint64_t delivery_count;

    /* receive.c */
    table messages;
    heap_node *shut_gates, *to_pull;
    unsigned tags_lent; /* a bit for each */
    size_t open_receives;
    uint64_t receive_count, tasks_ended;
    double tasks_counted; /* when tasks_ended was read */

    /* audit.c */
    bool checking;
    int early_peers;
    struct audit_log *logs; /* on rank 0 in check mode */
    atomic_uint_fast64_t waits_audited;
};

/* courier.c */
void hd_mpi_dispatch(courier *c, const packet *p, size_t size);
void hd_mpi_halt_for_memory(courier *c);
/* Ends the thread and gives up whatever is left. From the program. */
void hd_mpi_courier_join(courier *c);
/* Sleeps for a small part of the time that a wait has taken so far. Any thread. */
void hd_mpi_pause(double since);

/* wire.c. Any failure halts. */
int hd_mpi_wire_open(courier *c);
void hd_mpi_wire_free(courier *c);
/* A copy of `header` with room for `extra` bytes after it, or NULL. */
packet *hd_mpi_packet(courier *c, packet header, size_t extra);
void hd_mpi_free_packet(packet *p);
/* Sends a packet that hd_mpi_packet() made, and frees it. It needs no memory. */
void hd_mpi_send_packet(courier *c, int to, packet *p);
void hd_mpi_send_header(courier *c, int to, packet header);
/* Sends bytes that outlive the courier. It needs no memory. */
void hd_mpi_send_lasting(courier *c, int to, int tag, const void *bytes, size_t count);
/* Begins to send or receive a view. False if it could not; `end` is then not called. */
bool hd_mpi_transfer(courier *c, const heddle_view *view, int rank, int tag, pending pending);
/* Copies an image to a device, which MPI can reach and this library cannot. */
bool hd_mpi_copy_to_device(courier *c, const void *image, const heddle_view *view);
/* Returns whether anything happened. */
bool hd_mpi_wire_poll(courier *c);

/* send.c */
/* Passes what a packet announced on to its followers. Takes `image`; NULL passes on a failure. */
void hd_mpi_pass_on(courier *c, const packet *arrived, void *image);
void hd_mpi_on_answer(courier *c, const packet *p);
void hd_mpi_advance_sends(courier *c);
void hd_mpi_abandon_sends(courier *c);

/* receive.c */
void hd_mpi_on_announcement(courier *c, const packet *p, size_t size);
void hd_mpi_advance_receives(courier *c);
void hd_mpi_abandon_receives(courier *c);

/* audit.c */
int hd_mpi_audit_open(courier *c);
void hd_mpi_audit_free(courier *c);
void hd_mpi_on_audit(courier *c, const packet *p);
void hd_mpi_on_waiting_early(courier *c, const packet *p);
void hd_mpi_watch_early_peers(courier *c);

static inline void count_up(atomic_uint_fast64_t *counter, uint64_t amount)
{
    uint64_t old = atomic_load_explicit(counter, memory_order_relaxed); /* each has one writer */
    atomic_store_explicit(counter, old + amount, memory_order_release);
}

#endif
