/* Noticing a rank that has left out a call which it needed, at no cost in messages.
 *
 * Each pair of ranks has one history: its messages, each use of a copy, and the waits. Both
 * ends keep a hash of it, and the two must agree at each step. A message carries the hash, so it is never
 * taken for another. A wait compares all pairs' hashes. And a rank whose messages have stopped moving probes
 * its peers, so that it does not wait for one that will never come. */
#ifndef HD_MPI_HISTORY_H
#define HD_MPI_HISTORY_H

#include "transport.h"

int hd_mpi_history_open(transport *t);
/* Any thread. */
int hd_mpi_halt_for_histories(transport *t, int a, int b);

void hd_mpi_probe_if_stuck(transport *t, double now);
/* For a PROBE or its answer. */
void hd_mpi_on_probe(transport *t, const packet *p);

/* The rest is for the program's thread. */

/* Fills in the number and history of the next message to or from e->peer. */
void hd_mpi_record_message(transport *t, envelope *e, bool sending);
/* A call wants a datum of `owner` on `holder`, which has a copy already. This rank is one of the two. */
void hd_mpi_record_reuse(transport *t, int owner, int holder, uint64_t id);
void hd_mpi_record_wait(transport *t);
uint64_t hd_mpi_history_hash(const transport *t, int peer);

#endif
