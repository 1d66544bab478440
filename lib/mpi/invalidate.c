#include "invalidate.h"

#include "agree.h"
#include "call.h"
#include "copies.h"
#include "directory.h"
#include "halt.h"
#include "polling.h"
#include "tasks.h"

#include <inttypes.h>

/* The checker knows of no end to a request but MPI_Wait, which spins. */
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)

static sharing *sharing_of(hd_link *link)
{
    return hd_container(link, sharing, in_copied);
}

static uint64_t hash_of_copy(const datum *d, int holder)
{
    return hash_mix(hash_mix(hd_mix(d->id), (uint64_t)d->owner), (uint64_t)holder);
}

static uint64_t owners_term(heddle_mpi *mpi, sharing *s)
{
    uint64_t sum = 0, version;
    if (hd_mpi_next_rank(mpi, s, CURRENT, -1) >= 0 &&
        (hd_mpi_note(mpi, heddle_data_version(mpi->rt, s->data, false, &version)) || version != s->version))
        hd_mpi_outdate_copies(mpi, s);
    for (int rank = -1; (rank = hd_mpi_next_rank(mpi, s, CURRENT, rank)) >= 0;)
        sum += hash_of_copy(hd_mpi_datum_of(mpi, s), rank);
    return sum;
}

/* A value that its owner has unregistered can no longer change, so its copies stay good. */
uint64_t hd_mpi_copies_term(heddle_mpi *mpi)
{
    uint64_t sum = 0;
    for (hd_link *link = mpi->copied.first, *next; link; link = next) {
        sharing *s = sharing_of(link);
        const datum *d = hd_mpi_datum_of(mpi, s);
        next = link->next;
        if ((!d->has_copy && hd_mpi_next_rank(mpi, s, SERVED, -1) < 0) ||
            heddle_describe(mpi->rt, s->data, NULL, NULL))
            hd_list_remove(&mpi->copied, link);
        else
            sum += d->has_copy ? -hash_of_copy(d, mpi->rank) : owners_term(mpi, s);
    }
    return sum;
}

/* What an owner says of a copy. If several data have one id, the first of these counts. */
enum verdict { GOOD, OLD, ENDED, VERDICTS };

typedef struct entry {
    uint64_t id, verdict;
} entry;

/* A list for each rank, as MPI_Alltoallv takes them. */
typedef struct lists {
    int *counts, *starts;
    entry *entries;
} lists;

/* Counts the copies that each rank was served, and lists them if there is room yet. */
static void list_copies(const heddle_mpi *mpi, lists *to)
{
    memset(to->counts, 0, (size_t)mpi->ranks * sizeof *to->counts);
    for (hd_link *link = mpi->copied.first; link; link = link->next) {
        const sharing *s = sharing_of(link);
        for (int rank = -1; (rank = hd_mpi_next_rank(mpi, s, SERVED, rank)) >= 0; to->counts[rank]++) {
            enum verdict verdict = hd_mpi_has_rank(mpi, s, CURRENT, rank)   ? GOOD
                                   : hd_mpi_has_rank(mpi, s, HOLDERS, rank) ? OLD
                                                                            : ENDED;
            if (to->entries)
                to->entries[to->starts[rank] + to->counts[rank]] =
                    (entry){hd_mpi_datum_of(mpi, s)->id, verdict};
        }
    }
}

static int make_room(const heddle_mpi *mpi, lists *in)
{
    size_t total = 0;
    for (int rank = 0; rank < mpi->ranks; total += (size_t)in->counts[rank++])
        in->starts[rank] = (int)total;
    in->entries = total < INT32_MAX ? calloc(total + 1, sizeof *in->entries) : NULL;
    return in->entries ? 0 : heddle_fail(HEDDLE_NO_MEMORY, "there is no memory to list %zu copies", total);
}

static int compare_entries(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    return a->id != b->id ? (a->id > b->id) - (a->id < b->id) : (int)a->verdict - (int)b->verdict;
}

static enum verdict verdict_on(const datum *d, const lists *from)
{
    for (enum verdict verdict = GOOD; verdict < VERDICTS; verdict++)
        if (bsearch(&(entry){d->id, verdict}, from->entries + from->starts[d->owner],
                    (size_t)from->counts[d->owner], sizeof(entry), compare_entries))
            return verdict;
    return GOOD;
}

/* A home may be the program's again by now, so it is left as it is. */
static int invalidate_listed(heddle_mpi *mpi, lists *from)
{
    int status = 0;
    for (int rank = 0; rank < mpi->ranks; rank++)
        qsort(from->entries + from->starts[rank], (size_t)from->counts[rank], sizeof(entry), compare_entries);
    for (hd_link *link = mpi->copied.first; link; link = link->next) {
        heddle_data data = sharing_of(link)->data;
        datum *d = hd_mpi_datum_of(mpi, sharing_of(link));
        enum verdict verdict = d->has_copy ? verdict_on(d, from) : GOOD;
        heddle_tensor home;
        if (verdict == GOOD || heddle_describe_tensor(mpi->rt, data, &home))
            continue;
        d->has_copy = false;
        hd_mpi_set_out_of_date(mpi, data, true);
        if (!home.ptr && !home.buffer)
            hd_mpi_free_copy(mpi, data);
        if (verdict == ENDED)
            status = heddle_fail(HEDDLE_BAD_ARGUMENT,
                                 "the ranks' graphs differ: rank %d has left out a call that wrote, moved or "
                                 "dropped datum %" PRIu64 ", of which it held a copy",
                                 mpi->rank, d->id);
    }
    return status;
}

static int exchange_entries(heddle_mpi *mpi, const lists *out, const lists *in)
{
    MPI_Datatype type;
    MPI_Request request;
    int error = MPI_Type_contiguous(sizeof(entry), MPI_BYTE, &type);
    if (error)
        return hd_mpi_status_of(error);
    if (!(error = MPI_Type_commit(&type)))
        error = MPI_Ialltoallv(out->entries, out->counts, out->starts, type, in->entries, in->counts,
                               in->starts, type, mpi->comm, &request);
    int status = hd_mpi_complete(error, &request);
    MPI_Type_free(&type);
    return status;
}

static int exchange_verdicts(heddle_mpi *mpi)
{
    int *room = (int *)mpi->scratch;
    size_t ranks = (size_t)mpi->ranks;
    lists out = {room, room + ranks, NULL}, in = {room + 2 * ranks, room + 3 * ranks, NULL};
    MPI_Request request;
    list_copies(mpi, &out);
    int status = hd_mpi_complete(
        MPI_Ialltoall(out.counts, 1, MPI_INT, in.counts, 1, MPI_INT, mpi->comm, &request), &request);
    if (!status && !(status = make_room(mpi, &out)))
        status = make_room(mpi, &in);
    if ((status = hd_mpi_agree(mpi, status))) {
        hd_mpi_halt(mpi->transport, status);
    } else if (in.entries) {
        list_copies(mpi, &out);
        status = exchange_entries(mpi, &out, &in);
        status = hd_mpi_agree(mpi, status ? status : invalidate_listed(mpi, &in));
    }
    free(out.entries);
    free(in.entries);
    return status;
}

int hd_mpi_invalidate_old_copies(heddle_mpi *mpi, uint64_t sum)
{
    int status = sum ? exchange_verdicts(mpi) : 0;
    mpi->period += sum != 0; /* so that no rank whose copy went is taken to trust it */
    for (hd_link *link = mpi->copied.first; link; link = link->next) {
        hd_mpi_copy_ranks(mpi, sharing_of(link), HOLDERS, CURRENT);
        hd_mpi_copy_ranks(mpi, sharing_of(link), SERVED, CURRENT);
    }
    return status;
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
