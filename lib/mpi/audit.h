/* Naming the first message on which ranks disagree.
 *
 * In check mode every rank tells rank 0 of each message and wait that it submits. Rank 0 plays these logs as
 * if each message held up both ends until they met. If all steps can be played, the ranks follow one
 * sequential program, which cannot deadlock. If not, two ranks meet with different steps, or some wait for
 * each other in a ring. */
#ifndef HD_MPI_AUDIT_H
#define HD_MPI_AUDIT_H

#include "transport.h"

int hd_mpi_audit_open(transport *t);
void hd_mpi_audit_free(transport *t);
void hd_mpi_on_audit(transport *t, const packet *p);

/* The rest is for the program's thread, and does nothing outside check mode. */
void hd_mpi_audit_message(transport *t, const envelope *e, bool sending);
void hd_mpi_audit_wait(transport *t);
/* Returns once all ranks have been seen to reach that wait in step, or after a halt. */
void hd_mpi_wait_for_audit(transport *t);

#endif
