#include "wire.h"

#include "halt.h"
#include "polling.h"

#include <stdlib.h>
#include <string.h>

/* A packet on its way out. */
typedef struct queued_packet {
    struct queued_packet *next;
    size_t size;
    int to;
    packet packet; /* and what follows it */
} queued_packet;

static MPI_Comm comm_for(const transport *t, int tag)
{
    return tag == PACKET_TAG ? t->packet_comm : t->value_comm;
}

static size_t largest_packet(const transport *t)
{
    return sizeof(packet) + (size_t)t->ranks * sizeof(follower) + SMALL_VALUE;
}

static int listen_for_packet(transport *t)
{
    return MPI_Irecv(t->listening, (int)largest_packet(t), MPI_BYTE, MPI_ANY_SOURCE, PACKET_TAG,
                     t->packet_comm, &t->listener);
}

int hd_mpi_wire_open(transport *t)
{
    t->listening = malloc(largest_packet(t));
    if (!t->listening)
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
    int status = hd_mpi_status_of(listen_for_packet(t));
    if (status)
        t->listener = MPI_REQUEST_NULL;
    return status;
}

void hd_mpi_wire_free(transport *t)
{
    if (t->listener != MPI_REQUEST_NULL)
        hd_mpi_complete(MPI_Cancel(&t->listener), &t->listener);
    free(t->listening);
}

packet *hd_mpi_packet(transport *t, packet header, size_t extra)
{
    queued_packet *l = malloc(sizeof *l + extra);
    if (!l) {
        hd_mpi_halt_for_memory(t);
        return NULL;
    }
    *l = (queued_packet){.size = sizeof header + extra, .packet = header};
    l->packet.from = t->rank;
    return &l->packet;
}

void hd_mpi_free_packet(packet *p)
{
    if (p)
        free(hd_container(p, queued_packet, packet));
}

static void on_packet_sent(void *owner, void *l, bool whole)
{
    transport *t = owner;
    (void)whole;
    t->packets_in_flight--;
    free(l);
}

static void send_queued(transport *t)
{
    while (t->first_unsent && t->packets_in_flight < PACKETS_AT_ONCE) {
        queued_packet *l = t->first_unsent;
        t->first_unsent = l->next;
        t->packets_in_flight++;
        heddle_tensor bytes = location_of_image(&l->packet, l->size).tensor;
        if (!hd_mpi_transfer(t, &bytes, l->to, PACKET_TAG, (transfer){on_packet_sent, l, false})) {
            t->packets_unreceived--;
            on_packet_sent(t, l, false);
        }
    }
}

void hd_mpi_send_packet(transport *t, int to, packet *p)
{
    if (!p)
        return;
    queued_packet *l = hd_container(p, queued_packet, packet);
    l->to = to;
    *(t->first_unsent ? &t->last_unsent->next : &t->first_unsent) = l;
    t->last_unsent = l;
    t->packets_unreceived++;
    send_queued(t);
}

void hd_mpi_send_copy(transport *t, int to, packet header, const void *payload, size_t size)
{
    packet *p = t->halted ? NULL : hd_mpi_packet(t, header, size);
    if (p && size)
        memcpy(p + 1, payload, size);
    hd_mpi_send_packet(t, to, p);
}

void hd_mpi_send_header(transport *t, int to, packet header)
{
    hd_mpi_send_copy(t, to, header, NULL, 0);
}

void hd_mpi_send_lasting(transport *t, int to, int tag, const void *bytes, size_t count)
{
    MPI_Request request;
    // NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows of no end to a request but MPI_Wait
    if (hd_mpi_succeeded(&t->engine,
                         MPI_Isend(bytes, (int)count, MPI_BYTE, to, tag, comm_for(t, tag), &request))) {
        MPI_Request_free(&request);
        t->packets_unreceived += tag == PACKET_TAG;
    }
}

bool hd_mpi_transfer(transport *t, const heddle_tensor *tensor, int rank, int tag, transfer what)
{
    MPI_Datatype type;
    MPI_Request request = MPI_REQUEST_NULL;
    void *start;
    int count, error = hd_mpi_datatype(tensor, &start, &type, &count);
    if (!error)
        error = what.receiving ? MPI_Irecv(start, count, type, rank, tag, comm_for(t, tag), &request)
                               : MPI_Isend(start, count, type, rank, tag, comm_for(t, tag), &request);
    if (type != MPI_BYTE)
        MPI_Type_free(&type);
    return hd_mpi_track(&t->engine, error, &request, what);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

bool hd_mpi_copy_to_device(transport *t, const void *image, const heddle_tensor *tensor)
{
    heddle_tensor packed = location_of_image((void *)image, element_bytes(tensor)).tensor;
    MPI_Datatype types[2] = {MPI_BYTE, MPI_BYTE};
    void *starts[2];
    int counts[2], error = hd_mpi_datatype(&packed, &starts[0], &types[0], &counts[0]);
    if (!error)
        error = hd_mpi_datatype(tensor, &starts[1], &types[1], &counts[1]);
    if (!error)
        error = MPI_Sendrecv(starts[0], counts[0], types[0], t->rank, SELF_TAG, starts[1], counts[1],
                             types[1], t->rank, SELF_TAG, t->value_comm, MPI_STATUS_IGNORE);
    for (int i = 0; i < 2; i++)
        if (types[i] != MPI_BYTE)
            MPI_Type_free(&types[i]);
    return hd_mpi_succeeded(&t->engine, error);
}

static bool poll_packets(transport *t)
{
    int done = 0, size = 0;
    MPI_Status status;
    if (t->listener == MPI_REQUEST_NULL ||
        !hd_mpi_succeeded(&t->engine, MPI_Test(&t->listener, &done, &status)) || !done)
        return false;
    MPI_Get_count(&status, MPI_BYTE, &size);
    t->packets_unreceived--;
    t->on_packet(t, t->listening, (size_t)size);
    hd_mpi_succeeded(&t->engine, listen_for_packet(t));
    return true;
}

bool hd_mpi_wire_poll(transport *t)
{
    bool active = poll_packets(t);
    active |= hd_mpi_poll_transfers(&t->engine);
    send_queued(t);
    return active;
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): as above
void hd_mpi_wire_drain(transport *t)
{
    double since = hd_real_time();
    for (int64_t unreceived = 1; unreceived;) {
        while (hd_mpi_wire_poll(t))
            continue;
        MPI_Request request;
        int64_t mine = t->packets_unreceived;
        if (hd_mpi_complete(
                MPI_Iallreduce(&mine, &unreceived, 1, MPI_INT64_T, MPI_SUM, t->packet_comm, &request),
                &request))
            return;
    }
    while (t->engine.requests.count)
        if (!hd_mpi_wire_poll(t))
            hd_mpi_pause(since);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
