#include "messages.h"

#include "mpi/engine.h"
#include "mpi/polling.h"
#include "starpu/acquire.h"
#include "values.h"

#include <search.h>

enum { INLINE_BYTES = 2048 };

/* It goes first, and the value lies after it if that is small. Otherwise the value follows under the next
 * tag, where MPI keeps it in the envelopes' order. */
typedef struct envelope {
    int64_t tag;
    uint64_t bytes;
    int64_t receipt; /* the number of the one that it asks for, its negative in that receipt, or 0 */
} envelope;

/* A value on its way, or a barrier. */
typedef struct message {
    hd_link link;              /* among those that no receive has been posted for, or that await a receipt */
    struct exchange *exchange; /* NULL until a receive has been matched with it */
    int source;
    int unfinished; /* its transfers, and the receipt that it awaits */
    envelope *envelope, receipt;
    void *image; /* NULL if the value is in the envelope, or moves in place */
} message;

/* A request, as the engine's thread has it. */
typedef struct exchange {
    hd_sp_request request; /* first, since its waiter frees that */
    event posted, granted; /* only a receive has the first */
    hd_link link;          /* among the unmatched, or those that are over */
    message *message;
    bool is_granted; /* its datum is acquired */
} exchange;

/* What waits under one communicator, source and tag: receives or messages, never both. */
typedef struct mailbox {
    struct {
        uintptr_t comm;
        int64_t source, tag;
    } key;
    hd_list receives, messages;
} mailbox;

/* A communicator that has requests. The program may free any other. */
typedef struct channel {
    MPI_Comm comm;
    size_t requests;
} channel;

static engine progress;
static int envelope_tag = 42;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the next four */
static pthread_cond_t is_drained = PTHREAD_COND_INITIALIZER;
static size_t detached;    /* requests */
static size_t *sent_bytes; /* by rank in the world */
static bool counts_bytes;

/* These are the thread's own. */
static void *mailboxes;
static HD_ARRAY(channel) channels;
static hd_list unreceipted, over;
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
    hd_sp_check(hd_mpi_status_of(error));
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

static void count_request(MPI_Comm comm, int change)
{
    size_t i = 0;
    while (i < channels.count && channels.at[i].comm != comm)
        i++;
    need(i < channels.count || hd_array_append(channels, (channel){comm, 0}));
    if (!(channels.at[i].requests += (size_t)change))
        channels.at[i] = channels.at[--channels.count];
}

static void advance(exchange *x);

static void transfer_ended(void *owner, void *subject, bool whole)
{
    message *m = subject;
    (void)owner, (void)whole;
    if (!--m->unfinished && m->exchange)
        advance(m->exchange);
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows of no end to a request but MPI_Wait
static void move(message *m, hd_sp_span span, MPI_Comm comm, int peer, int tag, bool receives)
{
    MPI_Request request;
    int error = receives ? MPI_Irecv(span.start, span.count, span.type, peer, tag, comm, &request)
                         : MPI_Isend(span.start, span.count, span.type, peer, tag, comm, &request);
    m->unfinished += hd_mpi_track(&progress, error, &request, (transfer){transfer_ended, m, receives});
    hd_sp_drop_span(&span);
}

static void meet(message *m, MPI_Comm comm)
{
    MPI_Request request;
    int error = MPI_Ibarrier(comm, &request);
    m->unfinished += hd_mpi_track(&progress, error, &request, (transfer){transfer_ended, m, false});
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

/* Whether a value is large, and can move in place. */
static bool find_span(hd_sp_handle *handle, hd_sp_span *span)
{
    if (starpu_data_get_size(handle) <= INLINE_BYTES || !hd_sp_span_of_value(handle, span))
        return false;
    if (span->bytes <= INLINE_BYTES)
        hd_sp_drop_span(span);
    return span->bytes > INLINE_BYTES;
}

/* As in StarPU, the datum stays acquired until MPI is done with the value. */
static void send(message *m, const hd_sp_request *request)
{
    hd_sp_span span;
    if (!find_span(request->handle, &span)) {
        m->image = hd_sp_pack_image(request->handle, &span.bytes);
        span = hd_sp_span_of_image(m->image, span.bytes);
    }
    pthread_mutex_lock(&lock);
    if (counts_bytes && request->comm == MPI_COMM_WORLD)
        sent_bytes[request->peer] += span.bytes;
    pthread_mutex_unlock(&lock);
    size_t inlined = span.bytes <= INLINE_BYTES ? span.bytes : 0;
    m->envelope = hd_sp_resize(NULL, sizeof *m->envelope + inlined);
    *m->envelope = (envelope){request->tag, span.bytes, request->is_synchronous ? ++last_receipt : 0};
    if (request->is_synchronous) {
        m->unfinished++;
        hd_list_append(&unreceipted, &m->link);
    }
    if (inlined)
        memcpy(m->envelope + 1, span.start, inlined);
    move(m, hd_sp_span_of_image(m->envelope, sizeof *m->envelope + inlined), request->comm, request->peer,
         envelope_tag, false);
    if (span.bytes > INLINE_BYTES)
        move(m, span, request->comm, request->peer, envelope_tag + 1, false);
}

/* Takes a request as far as it can go. */
static void advance(exchange *x)
{
    const hd_sp_request *request = &x->request;
    message *m = x->message;
    if (!m || m->unfinished || !x->is_granted)
        return;
    if (request->action == HD_SP_RECEIVE && m->envelope->receipt && !m->receipt.receipt) {
        m->receipt.receipt = -m->envelope->receipt;
        move(m, hd_sp_span_of_image(&m->receipt, sizeof m->receipt), request->comm, m->source, envelope_tag,
             false);
        return;
    }
    if (request->action == HD_SP_RECEIVE && (m->image || m->envelope->bytes <= INLINE_BYTES))
        hd_sp_unpack_image(request->handle, m->image ? m->image : m->envelope + 1, m->envelope->bytes);
    hd_list_append(&over, &x->link);
}

static void match(exchange *x, message *m)
{
    x->message = m;
    m->exchange = x;
    if (x->request.action == HD_SP_RECEIVE)
        x->request.peer = m->source;
}

static void on_posted(void *owner, event *e)
{
    exchange *x = hd_container(e, exchange, posted);
    const hd_sp_request *request = &x->request;
    bool is_any = request->peer == MPI_ANY_SOURCE;
    hd_link *found = NULL;
    (void)owner;
    count_request(request->comm, 1);
    for (int source = is_any ? 0 : request->peer, end = is_any ? hd_sp_size_of(request->comm) : source + 1;
         source < end && !found; source++)
        found = take(request->comm, source, request->tag, false);
    if (found)
        match(x, hd_container(found, message, link));
    else
        hd_list_append(&find(request->comm, request->peer, request->tag, true)->receives, &x->link);
}

static void on_granted(void *owner, event *e)
{
    exchange *x = hd_container(e, exchange, granted);
    (void)owner;
    x->is_granted = true;
    if (x->request.action == HD_SP_RECEIVE) {
        advance(x);
        return;
    }
    count_request(x->request.comm, 1);
    match(x, hd_sp_zeros(sizeof(message)));
    if (x->request.action == HD_SP_SEND)
        send(x->message, &x->request);
    else
        meet(x->message, x->request.comm);
}

static void granted(void *user)
{
    hd_mpi_post(&progress, &((exchange *)user)->granted, on_granted);
}

hd_sp_request *hd_sp_post(hd_sp_request wanted, bool sequential)
{
    if (!progress.running)
        hd_sp_die("call starpu_mpi_init() first");
    if (wanted.action != HD_SP_MEET && (wanted.peer < 0 || wanted.peer >= hd_sp_size_of(wanted.comm)) &&
        !(wanted.action == HD_SP_RECEIVE && wanted.peer == MPI_ANY_SOURCE))
        hd_sp_die("there is no rank %d", wanted.peer);
    exchange *x = hd_sp_resize(NULL, sizeof *x);
    *x = (exchange){.request = wanted};
    pthread_mutex_lock(&lock);
    detached += !wanted.event.serial;
    pthread_mutex_unlock(&lock);
    if (wanted.action == HD_SP_RECEIVE)
        hd_mpi_post(&progress, &x->posted, on_posted);
    if (wanted.action == HD_SP_MEET)
        granted(x);
    else
        hd_sp_acquire_for_message(wanted.handle, wanted.action == HD_SP_SEND ? STARPU_R : STARPU_W,
                                  sequential, granted, x);
    return wanted.event.serial ? &x->request : NULL;
}

static void free_message(message *m)
{
    if (m->image)
        hd_sp_free_image(m->image, m->envelope->bytes);
    free(m->envelope);
    free(m);
}

static void conclude(exchange *x)
{
    hd_sp_request request = x->request;
    count_request(request.comm, -1);
    free_message(x->message);
    if (request.handle)
        starpu_data_release(request.handle);
    hd_sp_call_back(request.callback, request.arg, NULL);
    if (request.event.serial) {
        hd_sp_signal(request.event);
        return;
    }
    free(x);
    pthread_mutex_lock(&lock);
    if (!--detached)
        pthread_cond_broadcast(&is_drained);
    pthread_mutex_unlock(&lock);
}

static void take_receipt(int64_t number)
{
    for (hd_link *link = unreceipted.first; link; link = link->next) {
        message *m = hd_container(link, message, link);
        if (m->envelope->receipt == number) {
            hd_list_remove(&unreceipted, link);
            transfer_ended(NULL, m, true);
            return;
        }
    }
}

/* A value goes straight into its datum if that is waiting for it, and otherwise into an image. */
static void receive_value(message *m, MPI_Comm comm)
{
    hd_sp_span span = {0};
    size_t bytes = m->envelope->bytes;
    if (!m->exchange || !m->exchange->is_granted || !find_span(m->exchange->request.handle, &span) ||
        span.bytes != bytes) {
        hd_sp_drop_span(&span);
        span = hd_sp_span_of_image(m->image = hd_sp_new_image(bytes), bytes);
    }
    move(m, span, comm, m->source, envelope_tag + 1, true);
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
        take_receipt(-m->envelope->receipt);
        free_message(m);
        return true;
    }
    hd_link *posted = take(comm, m->source, m->envelope->tag, true);
    if (posted || (posted = take(comm, MPI_ANY_SOURCE, m->envelope->tag, true)))
        match(hd_container(posted, exchange, link), m);
    else
        hd_list_append(&find(comm, m->source, m->envelope->tag, true)->messages, &m->link);
    if (m->envelope->bytes > INLINE_BYTES)
        receive_value(m, comm);
    else if (m->exchange)
        advance(m->exchange);
    return true;
}

/* The program learns that a request is over only after the round's last call to MPI. If that leaves none, it
 * may call MPI itself, whatever the level of threads. */
static enum pace run_round(void *owner)
{
    (void)owner;
    if (!channels.count)
        return PACE_IDLE;
    bool is_busy = false;
    for (size_t i = 0; i < channels.count; i++)
        while (take_envelope(channels.at[i].comm))
            is_busy = true;
    is_busy |= hd_mpi_poll_transfers(&progress);
    is_busy |= over.first != NULL;
    while (over.first) {
        exchange *x = hd_container(over.first, exchange, link);
        hd_list_remove(&over, &x->link);
        conclude(x);
    }
    return is_busy ? PACE_BUSY : progress.requests.count ? PACE_MOVING : PACE_EXPECTING;
}

static void fail(void *owner, int error)
{
    (void)owner;
    check(error);
}

void hd_sp_start_messages(void)
{
    static const protocol rules = {.round = run_round, .fail = fail};
    counts_bytes =
        starpu_getenv_number("STARPU_MPI_STATS") > 0 || starpu_getenv_number("STARPU_COMM_STATS") > 0;
    sent_bytes = hd_sp_zeros((size_t)hd_sp_size_of(MPI_COMM_WORLD) * sizeof *sent_bytes);
    hd_sp_check(hd_mpi_engine_start(&progress, &rules, NULL, 0));
}

bool hd_sp_drain_messages(void)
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

void hd_sp_stop_messages(bool is_last)
{
    hd_mpi_engine_stop(&progress);
    for (double since = hd_real_time(); hd_mpi_handle_events(&progress) || progress.requests.count;)
        if (run_round(NULL) != PACE_BUSY && !hd_mpi_poll_transfers(&progress))
            hd_mpi_pause(since);
    hd_mpi_engine_free(&progress);
    if (is_last || channels.count) { /* a receive that was never waited for must not meet a later message */
        tdestroy(mailboxes, free_mailbox);
        mailboxes = NULL;
    }
    channels.count = 0;
    unreceipted = over = (hd_list){0};
    free(sent_bytes);
    sent_bytes = NULL;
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
