#include "engine.h"

#include "base/array.h"
#include "image.h"
#include "starpu/acquire.h"

#include <search.h>

enum { INLINE_BYTES = 2048, PIECE_BYTES = 1 << 30, SPIN_MICROSECONDS = 100, NAP_MICROSECONDS = 30 };

/* A value on its way. Its envelope goes first, with the value if that is small. Otherwise the value follows
 * under the next tag, where MPI keeps it in the envelopes' order. */
typedef struct hd_sp_message {
    hd_link link;           /* among those that no receive has been posted for, or that await a receipt */
    hd_sp_request *request; /* NULL while it is there */
    int source;
    int transfers; /* of MPI's, under way */
    bool has_arrived;
    void *image;
    struct envelope {
        int64_t tag;
        uint64_t bytes;
        int64_t receipt; /* the number of the one that it asks for, its negative in that receipt, or 0 */
        char value[];
    } * envelope;
} message;

/* What waits under one communicator, source and tag: receives or messages, never both. */
typedef struct mailbox {
    struct {
        uintptr_t comm;
        int64_t source, tag;
    } key;
    hd_list receives, messages;
} mailbox;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER, is_drained = PTHREAD_COND_INITIALIZER;
static pthread_t thread;
static bool stopping;
static size_t live, detached; /* requests */
static hd_list to_do;
static void *mailboxes;
static HD_ARRAY(MPI_Comm) comms;
static size_t *sent_bytes; /* by rank in the world */
static bool counts_bytes;
static int envelope_tag = 42;

/* These are the thread's own. */
static HD_ARRAY(MPI_Request) transfers;
static HD_ARRAY(message *) carried;
static HD_ARRAY(int) finished;
static hd_list unreceipted;
static int64_t last_receipt;

int starpu_mpi_get_communication_tag(void)
{
    return envelope_tag;
}

void starpu_mpi_set_communication_tag(int tag)
{
    envelope_tag = tag;
}

static void check(int error)
{
    char text[MPI_MAX_ERROR_STRING];
    if (error && !MPI_Error_string(error, text, &(int){0}))
        hd_sp_die("MPI: %s", text);
}

static void need(bool has_memory)
{
    if (!has_memory)
        hd_sp_die("out of memory, for messages");
}

static int compare(const void *a, const void *b)
{
    return memcmp(a, b, sizeof((mailbox *)0)->key);
}

static mailbox *find(MPI_Comm comm, int source, int64_t tag, bool adds)
{
    mailbox wanted = {.key = {(uintptr_t)comm, source, tag}}, **found = tfind(&wanted, &mailboxes, compare);
    if (!found && adds)
        need((found = tsearch(memcpy(hd_sp_resize(NULL, sizeof wanted), &wanted, sizeof wanted), &mailboxes,
                              compare)));
    return found ? *found : NULL;
}

/* The first of a mailbox's receives or messages, or NULL. */
static hd_link *take(MPI_Comm comm, int source, int64_t tag, bool wants_receive)
{
    mailbox *box = find(comm, source, tag, false);
    hd_list *list = !box ? NULL : wants_receive ? &box->receives : &box->messages;
    hd_link *first = list ? list->first : NULL;
    if (first)
        hd_list_remove(list, first);
    if (first && !list->first) {
        tdelete(box, &mailboxes, compare);
        free(box);
    }
    return first;
}

static void offer(hd_sp_request *request)
{
    if (request->granted &&
        (request->action != HD_SP_RECEIVE || (request->message && request->message->has_arrived))) {
        hd_list_append(&to_do, &request->link);
        pthread_cond_signal(&has_work);
    }
}

static void match(hd_sp_request *request, message *m)
{
    request->message = m;
    request->peer = m->source;
    m->request = request;
}

static void seek_message(hd_sp_request *request)
{
    bool is_any = request->peer == MPI_ANY_SOURCE;
    hd_link *found = NULL;
    for (int source = is_any ? 0 : request->peer, end = is_any ? hd_sp_size_of(request->comm) : source + 1;
         source < end && !found; source++)
        found = take(request->comm, source, request->tag, false);
    if (found)
        match(request, hd_container(found, message, link));
    else
        hd_list_append(&find(request->comm, request->peer, request->tag, true)->receives, &request->link);
}

static void granted(void *user)
{
    hd_sp_request *request = user;
    pthread_mutex_lock(&lock);
    request->granted = true;
    offer(request);
    pthread_mutex_unlock(&lock);
}

static void listen_on(MPI_Comm comm)
{
    size_t i = 0;
    while (i < comms.count && comms.at[i] != comm)
        i++;
    need(i < comms.count || hd_array_append(comms, comm));
}

hd_sp_request *hd_sp_post(hd_sp_request wanted, bool sequential)
{
    if (!sent_bytes)
        hd_sp_die("call starpu_mpi_init() first");
    if (wanted.handle && (wanted.peer < 0 || wanted.peer >= hd_sp_size_of(wanted.comm)) &&
        !(wanted.action == HD_SP_RECEIVE && wanted.peer == MPI_ANY_SOURCE))
        hd_sp_die("there is no rank %d", wanted.peer);
    hd_sp_request *request = memcpy(hd_sp_resize(NULL, sizeof wanted), &wanted, sizeof wanted);
    pthread_mutex_lock(&lock);
    live++;
    detached += !wanted.event.serial;
    listen_on(wanted.comm);
    if (wanted.action == HD_SP_RECEIVE)
        seek_message(request);
    pthread_cond_signal(&has_work);
    pthread_mutex_unlock(&lock);
    if (wanted.handle)
        hd_sp_acquire_for_message(wanted.handle, wanted.action == HD_SP_SEND ? STARPU_R : STARPU_W,
                                  sequential, granted, request);
    else
        granted(request);
    return wanted.event.serial ? request : NULL;
}

static void free_message(void *gone)
{
    message *m = gone;
    if (m->image)
        hd_sp_free_image(m->image, m->envelope->bytes);
    free(m->envelope);
    free(m);
}

static void conclude(hd_sp_request *request)
{
    heddle_task event = request->event;
    free_message(request->message);
    hd_sp_call_back(request->callback, request->arg, NULL);
    if (event.serial)
        hd_sp_signal(event);
    else
        free(request);
    pthread_mutex_lock(&lock);
    live--;
    if (!event.serial && !--detached)
        pthread_cond_broadcast(&is_drained);
    pthread_mutex_unlock(&lock);
}

static MPI_Request *add_transfer(message *m)
{
    need(hd_array_append(carried, m) && hd_array_append(transfers, MPI_REQUEST_NULL) &&
         hd_array_reach(finished, transfers.count));
    m->transfers++;
    return &transfers.at[transfers.count - 1];
}

static void move_value(message *m, MPI_Comm comm, int peer, bool sends)
{
    for (size_t done = 0, bytes = m->envelope->bytes; done < bytes; done += PIECE_BYTES) {
        int count = (int)STARPU_MIN(bytes - done, (size_t)PIECE_BYTES);
        char *piece = (char *)m->image + done;
        check(sends ? MPI_Isend(piece, count, MPI_BYTE, peer, envelope_tag + 1, comm, add_transfer(m))
                    : MPI_Irecv(piece, count, MPI_BYTE, peer, envelope_tag + 1, comm, add_transfer(m)));
    }
}

static void send(hd_sp_request *request, message *m)
{
    size_t bytes;
    m->image = hd_sp_pack_image(request->handle, &bytes);
    pthread_mutex_lock(&lock); /* before the release, after which the program may ask */
    sent_bytes[request->peer] += counts_bytes && request->comm == MPI_COMM_WORLD ? bytes : 0;
    pthread_mutex_unlock(&lock);
    starpu_data_release(request->handle);
    size_t inlined = bytes <= INLINE_BYTES ? bytes : 0;
    m->envelope = hd_sp_resize(NULL, sizeof *m->envelope + inlined);
    *m->envelope = (struct envelope){request->tag, bytes, request->is_synchronous ? ++last_receipt : 0};
    if (request->is_synchronous) {
        m->transfers++;
        hd_list_append(&unreceipted, &m->link);
    }
    if (inlined)
        memcpy(m->envelope->value, m->image, inlined);
    check(MPI_Isend(m->envelope, (int)(sizeof *m->envelope + inlined), MPI_BYTE, request->peer, envelope_tag,
                    request->comm, add_transfer(m)));
    if (!inlined)
        move_value(m, request->comm, request->peer, true);
}

static void send_receipt(const message *of, MPI_Comm comm)
{
    message *m = hd_sp_zeros(sizeof *m);
    m->envelope = hd_sp_zeros(sizeof *m->envelope);
    m->envelope->receipt = -of->envelope->receipt;
    check(MPI_Isend(m->envelope, sizeof *m->envelope, MPI_BYTE, of->source, envelope_tag, comm,
                    add_transfer(m)));
}

static void act(hd_sp_request *request)
{
    message *m = request->message;
    if (request->action == HD_SP_RECEIVE) {
        if (m->envelope->receipt)
            send_receipt(m, request->comm);
        hd_sp_unpack_image(request->handle, m->image ? m->image : m->envelope->value, m->envelope->bytes);
        starpu_data_release(request->handle);
        conclude(request);
        return;
    }
    m = request->message = hd_sp_zeros(sizeof *m);
    m->request = request;
    if (request->action == HD_SP_SEND)
        send(request, m);
    else
        check(MPI_Ibarrier(request->comm, add_transfer(m)));
}

static void arrive(message *m)
{
    if (m->envelope && m->envelope->receipt < 0) {
        free_message(m);
        return;
    }
    pthread_mutex_lock(&lock);
    m->has_arrived = true;
    hd_sp_request *request = m->request;
    bool is_receive = !request || request->action == HD_SP_RECEIVE;
    if (request && is_receive)
        offer(request);
    pthread_mutex_unlock(&lock);
    if (!is_receive)
        conclude(request);
}

static void take_receipt(message *receipt)
{
    for (hd_link *link = unreceipted.first; link; link = link->next) {
        message *m = hd_container(link, message, link);
        if (m->envelope->receipt != -receipt->envelope->receipt)
            continue;
        hd_list_remove(&unreceipted, link);
        if (!--m->transfers)
            arrive(m);
        break;
    }
    free_message(receipt);
}

static bool take_envelope(MPI_Comm comm)
{
    MPI_Status status;
    int found, bytes;
    check(MPI_Iprobe(MPI_ANY_SOURCE, envelope_tag, comm, &found, &status));
    if (!found)
        return false;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    message *m = hd_sp_zeros(sizeof *m);
    m->source = status.MPI_SOURCE;
    m->envelope = hd_sp_resize(NULL, (size_t)bytes);
    check(MPI_Recv(m->envelope, bytes, MPI_BYTE, m->source, envelope_tag, comm, MPI_STATUS_IGNORE));
    if ((size_t)bytes < sizeof *m->envelope ||
        (size_t)bytes - sizeof *m->envelope != (m->envelope->bytes <= INLINE_BYTES ? m->envelope->bytes : 0))
        hd_sp_die("rank %d sent a message of its own with tag %d: see starpu_mpi_set_communication_tag()",
                  m->source, envelope_tag);
    if (m->envelope->receipt < 0) {
        take_receipt(m);
        return true;
    }
    if (m->envelope->bytes > INLINE_BYTES) {
        m->image = hd_sp_new_image(m->envelope->bytes);
        move_value(m, comm, m->source, false);
    }
    pthread_mutex_lock(&lock);
    hd_link *posted = take(comm, m->source, m->envelope->tag, true);
    if (posted || (posted = take(comm, MPI_ANY_SOURCE, m->envelope->tag, true)))
        match(hd_container(posted, hd_sp_request, link), m);
    else
        hd_list_append(&find(comm, m->source, m->envelope->tag, true)->messages, &m->link);
    pthread_mutex_unlock(&lock);
    if (!m->transfers)
        arrive(m);
    return true;
}

static bool test_transfers(void)
{
    int count = 0;
    if (transfers.count)
        check(MPI_Testsome((int)transfers.count, transfers.at, &count, finished.at, MPI_STATUSES_IGNORE));
    if (count <= 0)
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < transfers.count; i++) {
        if (transfers.at[i] != MPI_REQUEST_NULL) {
            transfers.at[kept] = transfers.at[i];
            carried.at[kept++] = carried.at[i];
        } else if (!--carried.at[i]->transfers) {
            arrive(carried.at[i]);
        }
    }
    transfers.count = carried.count = kept;
    return true;
}

/* This and the next are called with the lock, and drop it meanwhile. */
static bool poll(void)
{
    bool moved = to_do.first;
    while (to_do.first) {
        hd_sp_request *request = hd_container(to_do.first, hd_sp_request, link);
        hd_list_remove(&to_do, &request->link);
        pthread_mutex_unlock(&lock);
        act(request);
        pthread_mutex_lock(&lock);
    }
    for (size_t i = 0; i < comms.count; i++) {
        MPI_Comm comm = comms.at[i];
        pthread_mutex_unlock(&lock);
        while (take_envelope(comm))
            moved = true;
        pthread_mutex_lock(&lock);
    }
    pthread_mutex_unlock(&lock);
    moved |= test_transfers();
    pthread_mutex_lock(&lock);
    return moved;
}

static void nap(void)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec = STARPU_MIN(until.tv_nsec + NAP_MICROSECONDS * 1000L, 999999999L);
    pthread_cond_timedwait(&has_work, &lock, &until);
}

/* With no request it leaves MPI to the program, which may then call it at any level of threads, and may free
 * its communicators. */
static void *progress(void *unused)
{
    double last = 0;
    pthread_mutex_lock(&lock);
    while (!stopping || transfers.count) {
        if (!live && !transfers.count) {
            comms.count = 0;
            pthread_cond_wait(&has_work, &lock);
        } else if (poll()) {
            last = starpu_timing_now();
        } else if (!to_do.first && starpu_timing_now() - last > SPIN_MICROSECONDS) {
            nap();
        }
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

void hd_sp_start_engine(void)
{
    stopping = false;
    counts_bytes =
        starpu_getenv_number("STARPU_MPI_STATS") > 0 || starpu_getenv_number("STARPU_COMM_STATS") > 0;
    sent_bytes = hd_sp_zeros((size_t)hd_sp_size_of(MPI_COMM_WORLD) * sizeof *sent_bytes);
    if (pthread_create(&thread, NULL, progress, NULL))
        hd_sp_die("cannot start the thread for messages");
}

bool hd_sp_drain_engine(void)
{
    pthread_mutex_lock(&lock);
    bool any = detached;
    while (detached)
        pthread_cond_wait(&is_drained, &lock);
    pthread_mutex_unlock(&lock);
    return any;
}

static void free_mailbox(void *gone)
{
    mailbox *box = gone;
    for (hd_link *link = box->messages.first, *next; link; link = next) {
        next = link->next;
        hd_sp_warn("rank %d sent a value with tag %lld that was never received", (int)box->key.source,
                   (long long)box->key.tag);
        free_message(hd_container(link, message, link));
    }
    free(box);
}

void hd_sp_stop_engine(bool is_last)
{
    pthread_mutex_lock(&lock);
    stopping = true;
    pthread_cond_signal(&has_work);
    pthread_mutex_unlock(&lock);
    pthread_join(thread, NULL);
    if (is_last || live) { /* a receive that was never waited for must not meet a later message */
        tdestroy(mailboxes, free_mailbox);
        mailboxes = NULL;
    }
    free(sent_bytes);
    sent_bytes = NULL;
    live = 0;
}

static void count_bytes(bool counts)
{
    pthread_mutex_lock(&lock);
    counts_bytes = counts;
    pthread_mutex_unlock(&lock);
}

void starpu_mpi_comm_stats_enable(void)
{
    count_bytes(true);
}

void starpu_mpi_comm_stats_disable(void)
{
    count_bytes(false);
}

void starpu_mpi_comm_stats_retrieve(size_t *bytes)
{
    pthread_mutex_lock(&lock);
    memcpy(bytes, sent_bytes, (size_t)hd_sp_size_of(MPI_COMM_WORLD) * sizeof *bytes);
    pthread_mutex_unlock(&lock);
}
