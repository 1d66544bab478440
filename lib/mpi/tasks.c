#include "tasks.h"

#include "audit.h"
#include "call.h"
#include "history.h"
#include "polling.h"
#include "receive.h"
#include "send.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Copies that the program is done with, but whose readers have yet to run, may take up this share of a rank's
 * own data, or the fixed amount if that is more. Beyond it, later values stay with their owners. */
enum { LOOKAHEAD_SHARE = 4, LEAST_LOOKAHEAD = 32 << 20 };

/* Argument 0 of these tasks is their record. Argument 1 is their datum, if they have one. */
static void locate(const heddle_call *call, location *place)
{
    if (heddle_type_of(call, 1) != HEDDLE_ARG_NONE)
        place->tensor = heddle_tensor_of(call, 1);
}

static int begin_send(heddle_call *call)
{
    outgoing *send = heddle_pointer_of(call, 0);
    locate(call, &send->source);
    if (varies(&send->source))
        send->envelope.bytes = hd_mpi_image_size(&send->source);
    send->task = heddle_defer(call);
    hd_mpi_post(&send->transport->engine, &send->ready, hd_mpi_on_send_ready);
    return 0;
}

/* A send that was skipped has left the window. Another task takes its place until the peer has heard, or
 * failures would pile up there. */
static void send_ended(int status, void *user)
{
    static const heddle_codelet send_failure =
        HEDDLE_CODELET(.name = "mpi_send_failure", .cpu = begin_send, .flags = HEDDLE_PROMPT);
    (void)status;
    outgoing *send = user;
    if (send->task.serial) {
        hd_mpi_outgoing_free(send);
        return;
    }
    bool has_tried = send->failed;
    send->failed = true;
    if (has_tried || HEDDLE_SUBMIT(send->transport->rt, &send_failure, heddle_pointer(send),
                                   heddle_on_end(send_ended, send)))
        hd_mpi_post(&send->transport->engine, &send->ready, hd_mpi_on_send_ready);
}

static int reach_gate(heddle_call *call)
{
    incoming *r = heddle_pointer_of(call, 0);
    r->gate = heddle_defer(call);
    hd_mpi_post(&r->transport->engine, &r->at_gate, hd_mpi_on_at_gate);
    return 0;
}

static void gate_ended(int status, void *user)
{
    (void)status;
    incoming *r = user;
    hd_mpi_post(&r->transport->engine, &r->gate_ended, hd_mpi_on_gate_ended);
}

static int begin_receive(heddle_call *call)
{
    incoming *r = heddle_pointer_of(call, 0);
    locate(call, &r->target);
    r->task = heddle_defer(call);
    hd_mpi_post(&r->transport->engine, &r->at_replica, hd_mpi_on_at_replica);
    return 0;
}

static void receive_ended(int status, void *user)
{
    (void)status;
    incoming *r = user;
    hd_mpi_post(&r->transport->engine, &r->ended, hd_mpi_on_receive_ended);
}

/* There is no image if the rank had the value already. */
static int open_parcel(heddle_call *call)
{
    void **parcel = heddle_pointer_of(call, 0);
    int status = *parcel ? heddle_resize(call, 1, *parcel) : 0;
    if (*parcel && !status)
        hd_mpi_unpack(&(location){.tensor = heddle_tensor_of(call, 1)}, *parcel);
    return status;
}

static void free_parcel(int status, void *parcel)
{
    (void)status;
    free(*(void **)parcel);
    free(parcel);
}

int hd_mpi_do_nothing(heddle_call *call)
{
    (void)call;
    return 0;
}

static int fail(heddle_call *call)
{
    (void)call;
    return heddle_fail(HEDDLE_SKIPPED, "a call that was to give it a value was refused");
}

double hd_mpi_no_time(const heddle_call *call, int worker)
{
    (void)call, (void)worker;
    return 0;
}

#define ON_HOST(title, body) HEDDLE_CODELET(.name = (title), .cpu = (body), .flags = HEDDLE_PROMPT)
#define ON_DEVICE(title, body) \
    HEDDLE_CODELET(.name = (title), .cuda = (body), .seconds = hd_mpi_no_time, .flags = HEDDLE_BLOCKING)

/* The report draws a message between an mpi_send and an mpi_receive with the same label. */
static const heddle_codelet send_codelets[] = {ON_HOST("mpi_send", begin_send),
                                               ON_DEVICE("mpi_send", begin_send)};
static const heddle_codelet receive_codelets[] = {ON_HOST("mpi_receive", begin_receive),
                                                  ON_DEVICE("mpi_receive", begin_receive)};
static const heddle_codelet drop_codelet = ON_HOST("mpi_drop", hd_mpi_do_nothing);
static const heddle_codelet resize_codelet = ON_HOST("mpi_resize", open_parcel);
static const heddle_codelet gate_codelet = ON_HOST("mpi_gate", reach_gate);
static const heddle_codelet failing_codelet = ON_HOST("mpi_refused", fail);

static const heddle_arg no_arg;

enum { LABEL_SIZE = 64 };

static heddle_arg label_for(const heddle_mpi *mpi, char *text, int from, int to, uint64_t number)
{
    if (!mpi->tracing && !mpi->checking)
        return no_arg;
    snprintf(text, LABEL_SIZE, "%d>%d #%" PRIu64, from, to, number);
    return heddle_label(text);
}

/* Fills in what a message needs to know of its datum. A stale handle gives an empty one, and its task is then
 * refused. */
static void describe(const heddle_mpi *mpi, heddle_data data, bool on_device, envelope *e, location *place)
{
    if (!heddle_describe(mpi->rt, data, NULL, &place->layout) &&
        !heddle_describe_tensor(mpi->rt, data, &place->tensor) && !varies(place)) {
        e->bytes = element_bytes(&place->tensor);
        e->order = hd_mpi_order_of(&place->tensor);
    }
    place->on_device = on_device && mpi->transport->cuda.context && e->bytes > SMALL_VALUE;
}

static void *allocate_record(heddle_mpi *mpi, size_t bytes)
{
    void *record = calloc(1, bytes);
    if (!record)
        hd_mpi_note_no_memory(mpi);
    return record;
}

static void number_message(heddle_mpi *mpi, envelope *e, bool sending)
{
    hd_mpi_record_message(mpi->transport, e, sending);
    hd_mpi_audit_message(mpi->transport, e, sending);
}

/* With no_arg as its subject, it sends a failure. */
static void submit_send(heddle_mpi *mpi, outgoing *send, heddle_arg subject)
{
    char text[LABEL_SIZE];
    send->transport = mpi->transport;
    number_message(mpi, &send->envelope, true);
    if (subject.type == HEDDLE_ARG_NONE ||
        hd_mpi_note(
            mpi, HEDDLE_SUBMIT(mpi->rt, &send_codelets[send->source.on_device], heddle_pointer(send), subject,
                               heddle_priority(send->envelope.priority), heddle_on_end(send_ended, send),
                               label_for(mpi, text, mpi->rank, send->envelope.peer, send->envelope.number))))
        send_ended(HEDDLE_SKIPPED, send);
}

static outgoing *outgoing_value(heddle_mpi *mpi, heddle_data data, const datum *d, int to, purpose why)
{
    outgoing *send = allocate_record(mpi, sizeof *send);
    if (!send)
        return NULL;
    send->envelope = (envelope){.peer = to, .priority = why.priority, .id = d->id};
    describe(mpi, data, d->likely_on_device, &send->envelope, &send->source);
    return send;
}

void hd_mpi_send(heddle_mpi *mpi, heddle_data data, const datum *d, send_group *group, int to, purpose why)
{
    outgoing *send = outgoing_value(mpi, data, d, to, why);
    if (!send)
        return;
    if (group) {
        atomic_fetch_add_explicit(&group->references, 1, memory_order_relaxed);
        atomic_fetch_add_explicit(&group->expected, 1, memory_order_relaxed);
        send->group = group;
        send->place = group->sends++;
        send->submitted = hd_real_time();
    }
    submit_send(mpi, send, heddle_read(data));
}

void hd_mpi_send_unchanged(heddle_mpi *mpi, heddle_data data, const datum *d, int to, purpose why)
{
    outgoing *send = outgoing_value(mpi, data, d, to, why);
    if (!send)
        return;
    send->unchanged = true;
    submit_send(mpi, send, heddle_read(data));
}

void hd_mpi_send_outcome(heddle_mpi *mpi, heddle_task task, int to, purpose why)
{
    outgoing *send = allocate_record(mpi, sizeof *send);
    if (!send)
        return;
    send->envelope = (envelope){.peer = to, .priority = why.priority, .id = NO_DATUM};
    submit_send(mpi, send, task.serial ? heddle_after(task) : no_arg);
}

static heddle_task submit_receive(heddle_mpi *mpi, incoming *r, heddle_arg access)
{
    char text[LABEL_SIZE];
    heddle_task gate = {0}, task = {0};
    r->transport = mpi->transport;
    number_message(mpi, &r->envelope, false);
    heddle_arg label = label_for(mpi, text, r->envelope.peer, mpi->rank, r->envelope.number);
    heddle_arg priority = heddle_priority(r->envelope.priority);
    const heddle_codelet *codelet = &receive_codelets[r->target.on_device];
    bool gated = element_bytes(&r->target.tensor) > SMALL_VALUE;
    r->tasks_left = 1 + gated;
    if (gated && hd_mpi_note(mpi, HEDDLE_SUBMIT(mpi->rt, &gate_codelet, heddle_pointer(r), priority, label,
                                                heddle_on_end(gate_ended, r), heddle_handle(&gate))))
        gate_ended(HEDDLE_SKIPPED, r);
    if (hd_mpi_note(mpi, HEDDLE_SUBMIT(mpi->rt, codelet, heddle_pointer(r), access, priority, label,
                                       gate.serial ? heddle_after(gate) : no_arg,
                                       heddle_on_end(receive_ended, r), heddle_handle(&task))))
        receive_ended(HEDDLE_SKIPPED, r);
    return task;
}

void hd_mpi_receive(heddle_mpi *mpi, heddle_arg into, uint64_t id, int from, purpose why)
{
    incoming *r = allocate_record(mpi, sizeof *r);
    if (!r) {
        hd_mpi_mark_failed(mpi, into.as.data);
        return;
    }
    r->envelope = (envelope){.peer = from, .priority = why.priority, .id = id};
    r->has_last_value = into.type == HEDDLE_ARG_UPDATE;
    describe(mpi, into.as.data, why.for_device, &r->envelope, &r->target);
    int64_t lookahead = mpi->owned_bytes / LOOKAHEAD_SHARE;
    r->after_freeing = mpi->dropped_bytes - (lookahead > LEAST_LOOKAHEAD ? lookahead : LEAST_LOOKAHEAD);
    r->varies = varies(&r->target);
    void **parcel = NULL;
    if (r->target.tensor.flags & HEDDLE_RESIZABLE &&
        !(r->parcel = parcel = allocate_record(mpi, sizeof *parcel))) {
        free(r);
        hd_mpi_mark_failed(mpi, into.as.data);
        return;
    }
    heddle_task received = submit_receive(mpi, r, into);
    if (parcel)
        hd_mpi_note(mpi,
                    heddle_set_out_of_date(mpi->rt, into.as.data, false)); /* for the update that follows */
    if (!parcel || !hd_mpi_note(mpi, HEDDLE_SUBMIT(mpi->rt, &resize_codelet, heddle_pointer(parcel),
                                                   heddle_update(into.as.data), heddle_priority(why.priority),
                                                   heddle_on_end(free_parcel, parcel))))
        return;
    if (received.serial) /* which may still fill it */
        heddle_wait_task(mpi->rt, received);
    free_parcel(0, parcel);
}

heddle_task hd_mpi_receive_outcome(heddle_mpi *mpi, int from, purpose why)
{
    incoming *r = allocate_record(mpi, sizeof *r);
    if (!r)
        return (heddle_task){0};
    r->envelope = (envelope){.peer = from, .priority = why.priority, .id = NO_DATUM};
    return submit_receive(mpi, r, no_arg);
}

typedef struct drop {
    transport *transport;
    size_t bytes;
} drop;

static void dropped(int status, void *user)
{
    (void)status;
    drop *copy = user;
    hd_add(copy->transport->freed, (int64_t)copy->bytes, relaxed);
    hd_mpi_wake(&copy->transport->engine);
    free(copy);
}

/* A discard tells nobody when it happens, so an empty writer goes before it. Like the discard it follows the
 * copy's readers, whatever becomes of them. */
void hd_mpi_free_copy(heddle_mpi *mpi, heddle_data data)
{
    heddle_tensor home;
    if (hd_mpi_note(mpi, heddle_describe_tensor(mpi->rt, data, &home)))
        return;
    size_t bytes = element_bytes(&home);
    drop *copy = bytes > SMALL_VALUE && !home.ptr && !home.buffer ? malloc(sizeof *copy) : NULL;
    if (copy) {
        *copy = (drop){mpi->transport, bytes};
        mpi->dropped_bytes += (int64_t)bytes;
        if (hd_mpi_note(
                mpi, HEDDLE_SUBMIT(mpi->rt, &drop_codelet, heddle_write(data), heddle_on_end(dropped, copy))))
            dropped(HEDDLE_SKIPPED, copy);
    }
    hd_mpi_note(mpi, heddle_discard(mpi->rt, data)); // NOLINT(clang-analyzer-unix.Malloc): dropped() frees it
}

void hd_mpi_mark_failed(heddle_mpi *mpi, heddle_data data)
{
    HEDDLE_SUBMIT(mpi->rt, &failing_codelet, heddle_write(data));
}
