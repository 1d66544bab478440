#include "directory.h"

#include "call.h"
#include "send.h"

static void clear_datum(heddle_mpi *mpi, datum *d)
{
    sharing *s = d->sharing;
    if (s) {
        hd_list_forget(&mpi->copied, &s->in_copied);
        hd_list_forget(&mpi->reductions, &s->in_reductions);
        hd_mpi_group_release(s->group);
        free(s->sets);
        free(s);
    }
    mpi->owned_bytes -= (int64_t)d->owned_bytes;
    *d = (datum){0};
}

datum *hd_mpi_add_datum(heddle_mpi *mpi, heddle_data data, uint64_t id)
{
    if (!hd_array_reach(mpi->data, (size_t)data.slot + 1)) {
        hd_mpi_note_no_memory(mpi);
        return NULL;
    }
    datum *d = &mpi->data.at[data.slot];
    clear_datum(mpi, d); /* the slot's last datum has been unregistered */
    mpi->runtime_id = data.runtime;
    *d = (datum){.serial = data.serial, .id = id};
    return d;
}

static size_t words_in_set(const heddle_mpi *mpi)
{
    return ((size_t)mpi->ranks + 63) / 64;
}

sharing *hd_mpi_sharing(heddle_mpi *mpi, heddle_data data, datum *d)
{
    if (!d->sharing && (d->sharing = calloc(1, sizeof(sharing))))
        d->sharing->data = data;
    sharing *s = d->sharing;
    if (s && (d->owner != mpi->rank || s->sets ||
              (s->sets = calloc(RANK_SETS * words_in_set(mpi), sizeof *s->sets))))
        return s;
    hd_mpi_note_no_memory(mpi);
    return NULL;
}

void hd_mpi_set_owner(heddle_mpi *mpi, datum *d, int owner, size_t bytes)
{
    mpi->owned_bytes -= (int64_t)d->owned_bytes;
    d->owner = owner;
    d->owned_bytes = owner == mpi->rank ? bytes : 0;
    mpi->owned_bytes += (int64_t)d->owned_bytes;
}

void hd_mpi_free_data(heddle_mpi *mpi)
{
    for (size_t slot = 0; slot < mpi->data.count; slot++)
        clear_datum(mpi, &mpi->data.at[slot]);
    free(mpi->data.at);
}

bool hd_mpi_has_changed(heddle_mpi *mpi, sharing *s)
{
    uint64_t before = s->version;
    return hd_mpi_note(mpi, heddle_data_version(mpi->rt, s->data, true, &s->version)) || s->version != before;
}

void hd_mpi_set_out_of_date(heddle_mpi *mpi, heddle_data data, bool out_of_date)
{
    hd_mpi_note(mpi, heddle_set_out_of_date(mpi->rt, data, out_of_date));
}

static uint64_t *words_of(const heddle_mpi *mpi, const sharing *s, enum rank_set set)
{
    return s->sets + set * words_in_set(mpi);
}

bool hd_mpi_has_rank(const heddle_mpi *mpi, const sharing *s, enum rank_set set, int rank)
{
    return words_of(mpi, s, set)[rank / 64] >> rank % 64 & 1;
}

int hd_mpi_next_rank(const heddle_mpi *mpi, const sharing *s, enum rank_set set, int after)
{
    for (int rank = after + 1; s->sets && rank < mpi->ranks; rank += 64 - rank % 64) {
        uint64_t rest = words_of(mpi, s, set)[rank / 64] >> rank % 64;
        if (rest)
            return rank + __builtin_ctzll(rest);
    }
    return -1;
}

void hd_mpi_add_rank(const heddle_mpi *mpi, sharing *s, enum rank_set set, int rank)
{
    words_of(mpi, s, set)[rank / 64] |= UINT64_C(1) << rank % 64;
}

void hd_mpi_clear_ranks(const heddle_mpi *mpi, sharing *s, enum rank_set set)
{
    if (s->sets)
        memset(words_of(mpi, s, set), 0, words_in_set(mpi) * sizeof *s->sets);
}

void hd_mpi_copy_ranks(const heddle_mpi *mpi, sharing *s, enum rank_set to, enum rank_set from)
{
    if (s->sets)
        memcpy(words_of(mpi, s, to), words_of(mpi, s, from), words_in_set(mpi) * sizeof *s->sets);
}
