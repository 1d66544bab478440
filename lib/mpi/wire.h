/* Packets and transfers as MPI requests. Any failure halts. */
#ifndef HD_MPI_WIRE_H
#define HD_MPI_WIRE_H

#include "image.h"
#include "transport.h"

/* Begins to listen. Packets go to t->on_packet. */
int hd_mpi_wire_open(transport *t);
/* Returns when no rank has a packet or transfer under way. Collective, once the progress thread has ended. */
void hd_mpi_wire_drain(transport *t);
void hd_mpi_wire_free(transport *t);
/* A copy of `header` with room for `extra` bytes after it, or NULL. */
packet *hd_mpi_packet(transport *t, packet header, size_t extra);
void hd_mpi_free_packet(packet *p);
/* Sends a packet that hd_mpi_packet() made, and frees it. It needs no memory. */
void hd_mpi_send_packet(transport *t, int to, packet *p);
/* Sends a header and a copy of what follows it, unless this rank has halted. */
void hd_mpi_send_copy(transport *t, int to, packet header, const void *payload, size_t size);
void hd_mpi_send_header(transport *t, int to, packet header);
/* Sends bytes that outlive the transport. It needs no memory. */
void hd_mpi_send_lasting(transport *t, int to, int tag, const void *bytes, size_t count);
/* Begins to send or receive a tensor. False if it could not; `end` is then not called. */
bool hd_mpi_transfer(transport *t, const heddle_tensor *tensor, int rank, int tag, transfer what);
/* Copies an image to a device, which MPI can reach and this library cannot. */
bool hd_mpi_copy_to_device(transport *t, const void *image, const heddle_tensor *tensor);
/* Returns whether anything happened. */
bool hd_mpi_wire_poll(transport *t);

#endif
