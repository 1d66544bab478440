/* Packets and transfers as MPI requests. */
#include "protocol.h"

#include <stdlib.h>

/* A packet on its way out. */
typedef struct letter {
    struct letter *next;
    size_t size;
    int to;
    packet packet; /* and what follows it */
} letter;

int hd_mpi_status_of(int error)
{
    if (error == MPI_SUCCESS)
        return 0;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(error, text, &length);
    return heddle_fail(HEDDLE_IO_ERROR, "MPI failed: %s", text);
}

int hd_mpi_complete(int error, MPI_Request *request)
{
    double since = hd_mpi_clock();
    for (int done = 0; !error && !done;) {
        error = MPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (!done)
            hd_mpi_pause(since);
    }
    return hd_mpi_status_of(error);
}

static bool succeeded(courier *c, int error)
{
    if (error)
        hd_mpi_halt(c, hd_mpi_status_of(error));
    return !error;
}

static size_t largest_packet(const courier *c)
{
    return sizeof(packet) + (size_t)c->ranks * sizeof(follower) + SMALL_VALUE;
}

static int listen_for_packet(courier *c)
{
    return MPI_Irecv(c->listening, (int)largest_packet(c), MPI_BYTE, MPI_ANY_SOURCE, PACKET_TAG, c->comm,
                     &c->requests[0]);
}

int hd_mpi_wire_open(courier *c)
{
    c->listening = malloc(largest_packet(c));
    if (!c->listening)
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
    int status = hd_mpi_status_of(listen_for_packet(c));
    c->request_count = !status;
    return status;
}

void hd_mpi_wire_free(courier *c)
{
    if (c->request_count && c->requests[0] != MPI_REQUEST_NULL)
        hd_mpi_complete(MPI_Cancel(&c->requests[0]), &c->requests[0]);
    free(c->listening);
}

packet *hd_mpi_packet(courier *c, packet header, size_t extra)
{
    letter *l = malloc(sizeof *l + extra);
    if (!l) {
        hd_mpi_halt_for_memory(c);
        return NULL;
    }
    *l = (letter){.size = sizeof header + extra, .packet = header};
    l->packet.from = c->rank;
    return &l->packet;
}

void hd_mpi_free_packet(packet *p)
{
    if (p)
        free(container_of(p, letter, packet));
}

static void on_packet_sent(courier *c, void *l, bool whole)
{
    (void)whole;
    c->packets_in_flight--;
    free(l);
}

static void send_letters(courier *c)
{
    while (c->first_unsent && c->packets_in_flight < PACKETS_AT_ONCE) {
        letter *l = c->first_unsent;
        c->first_unsent = l->next;
        c->packets_in_flight++;
        heddle_view view = replica_of_image(&l->packet, l->size).view;
        if (!hd_mpi_transfer(c, &view, l->to, PACKET_TAG, (pending){on_packet_sent, l, false})) {
            c->packets_unreceived--;
            on_packet_sent(c, l, false);
        }
    }
}

void hd_mpi_send_packet(courier *c, int to, packet *p)
{
    if (!p)
        return;
    letter *l = container_of(p, letter, packet);
    l->to = to;
    *(c->first_unsent ? &c->last_unsent->next : &c->first_unsent) = l;
    c->last_unsent = l;
    c->packets_unreceived++;
    send_letters(c);
}

void hd_mpi_send_header(courier *c, int to, packet header)
{
    if (!c->halted)
        hd_mpi_send_packet(c, to, hd_mpi_packet(c, header, 0));
}

void hd_mpi_send_lasting(courier *c, int to, int tag, const void *bytes, size_t count)
{
    MPI_Request request;
    // NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows of no end to a request but MPI_Wait
    if (succeeded(c, MPI_Isend(bytes, (int)count, MPI_BYTE, to, tag, c->comm, &request))) {
        MPI_Request_free(&request);
        c->packets_unreceived += tag == PACKET_TAG;
    }
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

bool hd_mpi_transfer(courier *c, const heddle_view *view, int rank, int tag, pending what)
{
    MPI_Datatype type;
    MPI_Request *request = &c->requests[c->request_count];
    int count, error = hd_mpi_datatype(view, &type, &count);
    if (!error)
        error = what.receiving ? MPI_Irecv(view->ptr, count, type, rank, tag, c->comm, request)
                               : MPI_Isend(view->ptr, count, type, rank, tag, c->comm, request);
    if (type != MPI_BYTE)
        MPI_Type_free(&type);
    if (!error)
        c->pendings[c->request_count++] = what;
    return succeeded(c, error);
}

bool hd_mpi_copy_to_device(courier *c, const void *image, const heddle_view *view)
{
    heddle_view packed = replica_of_image(NULL, image_size(view)).view;
    MPI_Datatype types[2] = {MPI_BYTE, MPI_BYTE};
    int counts[2], error = hd_mpi_datatype(&packed, &types[0], &counts[0]);
    if (!error)
        error = hd_mpi_datatype(view, &types[1], &counts[1]);
    if (!error)
        error = MPI_Sendrecv(image, counts[0], types[0], c->rank, SELF_TAG, view->ptr, counts[1], types[1],
                             c->rank, SELF_TAG, c->comm, MPI_STATUS_IGNORE);
    for (int i = 0; i < 2; i++)
        if (types[i] != MPI_BYTE)
            MPI_Type_free(&types[i]);
    return succeeded(c, error);
}

static bool poll_packets(courier *c)
{
    int done = 0, size = 0;
    MPI_Status status;
    if (c->requests[0] == MPI_REQUEST_NULL || !succeeded(c, MPI_Test(&c->requests[0], &done, &status)) ||
        !done)
        return false;
    MPI_Get_count(&status, MPI_BYTE, &size);
    c->packets_unreceived--;
    hd_mpi_dispatch(c, c->listening, (size_t)size);
    succeeded(c, listen_for_packet(c));
    return true;
}

static bool poll_transfers(courier *c)
{
    int index = MPI_UNDEFINED, done = 0;
    MPI_Status status;
    if (c->request_count == 1)
        return false;
    bool whole = succeeded(c, MPI_Testany(c->request_count - 1, c->requests + 1, &index, &done, &status));
    if (index == MPI_UNDEFINED)
        return false;
    pending what = c->pendings[++index];
    c->request_count--;
    c->requests[index] = c->requests[c->request_count];
    c->pendings[index] = c->pendings[c->request_count];
    /* A sender that has halted answers a pull with no bytes. */
    int bytes = 1;
    if (whole && what.receiving)
        MPI_Get_count(&status, MPI_BYTE, &bytes);
    what.end(c, what.subject, whole && bytes != 0);
    return true;
}

bool hd_mpi_wire_poll(courier *c)
{
    bool active = poll_packets(c);
    while (poll_transfers(c))
        active = true;
    send_letters(c);
    return active;
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): as above
void hd_mpi_courier_drain(courier *c)
{
    hd_mpi_courier_join(c);
    double since = hd_mpi_clock();
    for (int64_t unreceived = 1; unreceived;) {
        while (hd_mpi_wire_poll(c))
            continue;
        MPI_Request request;
        int64_t mine = c->packets_unreceived;
        if (hd_mpi_complete(MPI_Iallreduce(&mine, &unreceived, 1, MPI_INT64_T, MPI_SUM, c->comm, &request),
                            &request))
            return;
    }
    while (c->request_count > 1)
        if (!hd_mpi_wire_poll(c))
            hd_mpi_pause(since);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
