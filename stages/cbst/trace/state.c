#include "stages/cbst/trace/state.h"

#include <stdlib.h>

enum {
    ROW_HASH_ONLY = -1,
    ROW_NO_RECORD = -2,
    BLOCK_KEYS = 16, /* of records, that are first compared as one */
    HASH_BATCH = 96,
    SPARE_VALUES = 1024,
};

/* Keys that stay, and stay neighbours. */
typedef struct {
    size_t from, to, count;
} Run;

typedef struct __attribute__((packed)) {
    int32_t columns[COLUMN_COUNT];
    uint64_t row_hash;
} HashedRecord;

int compare_int32(const void *a, const void *b)
{
    int32_t left = *(const int32_t *)a, right = *(const int32_t *)b;
    return (left > right) - (left < right);
}

void state_clear(TreeState *state)
{
    for (int column = 0; column < COLUMN_COUNT; column++)
        g_free(state->columns[column]);
    g_free(state->row_hashes);
    g_free(state->record_hashes);
    g_free(state->row_starts);
    buffer_clear(&state->rows);
    buffer_clear(&state->subtree);
    buffer_clear(&state->changes);
    *state = (TreeState){ 0 };
}

void state_begin(TreeState *state)
{
    state->keys_changed = state->subtree_changed = false;
    state->changes.size = state->next_rank = 0;
}

int64_t state_find(const TreeState *state, int32_t key)
{
    const int32_t *keys = state->columns[COLUMN_KEY];
    const int32_t *found = state->count ? bsearch(&key, keys, state->count, sizeof key, compare_int32) : NULL;
    return found ? found - keys : -1;
}

static void reserve(TreeState *state, size_t count)
{
    if (count <= state->capacity)
        return;
    state->capacity = count + count / 8;
    for (int column = 0; column < COLUMN_COUNT; column++)
        state->columns[column] = g_renew(int32_t, state->columns[column], state->capacity);
    state->row_hashes = g_renew(uint64_t, state->row_hashes, state->capacity);
    state->record_hashes = g_renew(uint64_t, state->record_hashes, state->capacity);
    state->row_starts = g_renew(int64_t, state->row_starts, state->capacity);
}

/* Adds a key to the sums, or with `sign` -1 takes it out. */
static inline void account(TreeState *state, size_t rank, int sign)
{
    int64_t start = state->row_starts[rank];
    size_t values = start == ROW_NO_RECORD ? 0 : (size_t)sign * (size_t)state->columns[COLUMN_ROW_LEN][rank];
    state->row_values += values;
    state->kept_values += start >= 0 ? values : 0;
    state->rowless += start == ROW_HASH_ONLY ? sign : 0;
    state->recordless += start == ROW_NO_RECORD ? sign : 0;
}

static bool same_block(const void *a, const void *b, size_t size)
{
    uint64_t differences = 0;
#pragma GCC unroll 16
    for (size_t i = 0; i < size / 8; i++)
        differences |= ((const Packed64 *)a)[i] ^ ((const Packed64 *)b)[i];
    return differences == 0;
}

static size_t common_length(const Packed32 *a, const Packed32 *b, size_t most)
{
    size_t length = 0;
    while (length + BLOCK_KEYS <= most && same_block(a + length, b + length, BLOCK_KEYS * sizeof *a))
        length += BLOCK_KEYS;
    while (length < most && a[length] == b[length])
        length++;
    return length;
}

/* Fills `runs`, and returns the index of the first key that does not ascend, or `count`. */
static size_t match_keys(const TreeState *state, const Packed32 *keys, size_t count, Buffer *runs)
{
    const int32_t *old = state->columns[COLUMN_KEY];
    size_t to = 0;
    for (size_t from = 0; to < count && (to == 0 || keys[to - 1] < keys[to]);) {
        while (from < state->count && old[from] < keys[to])
            from++;
        size_t most = MIN(state->count - from, count - to);
        Run run = { from, to, most ? common_length(old + from, keys + to, most) : 0 };
        if (run.count > 0)
            buffer_append(runs, &run, sizeof run);
        from += run.count;
        to += MAX(run.count, 1);
    }
    return to;
}

static void move_run(TreeState *state, const Run *run)
{
    for (int column = 0; column < COLUMN_COUNT; column++)
        memmove(state->columns[column] + run->to, state->columns[column] + run->from, run->count * sizeof(int32_t));
    memmove(state->row_hashes + run->to, state->row_hashes + run->from, run->count * sizeof(uint64_t));
    memmove(state->record_hashes + run->to, state->record_hashes + run->from, run->count * sizeof(uint64_t));
    memmove(state->row_starts + run->to, state->row_starts + run->from, run->count * sizeof(int64_t));
}

static void add_key(TreeState *state, size_t rank, int32_t key)
{
    for (int column = 0; column < COLUMN_COUNT; column++)
        state->columns[column][rank] = column == COLUMN_KEY ? key : 0;
    state->row_hashes[rank] = state->record_hashes[rank] = 0;
    state->row_starts[rank] = ROW_NO_RECORD;
    account(state, rank, 1);
}

bool state_set_keys(TreeState *state, const Packed32 *keys, size_t count, GError **error)
{
    if (count == state->count && (count == 0 || memcmp(keys, state->columns[COLUMN_KEY], count * sizeof *keys) == 0))
        return true;
    if (count > INT32_MAX)
        return fail(error, "a tree cannot have %zu keys", count);
    g_auto(Buffer) found = { 0 };
    size_t ascending = match_keys(state, keys, count, &found);
    if (ascending < count)
        return fail(error, "the keys do not ascend: %d follows %d", keys[ascending], keys[ascending - 1]);
    buffer_append(&found, &(Run){ state->count, count, 0 }, sizeof(Run));
    const Run *runs = (const Run *)found.data, *end = runs + found.size / sizeof(Run);

    for (size_t rank = 0; runs < end; rank = runs->from + runs->count, runs++)
        for (; rank < runs->from; rank++)
            account(state, rank, -1);
    reserve(state, count);
    runs = (const Run *)found.data;
    /* In this order no run lands on one that has yet to move. */
    for (const Run *run = runs; run < end - 1; run++)
        if (run->to < run->from)
            move_run(state, run);
    for (const Run *run = end - 1; run-- > runs;)
        if (run->to > run->from)
            move_run(state, run);
    for (size_t rank = 0; runs < end; rank = runs->to + runs->count, runs++)
        for (; rank < runs->to; rank++)
            add_key(state, rank, keys[rank]);
    state->count = count;
    state->keys_changed = true;
    return true;
}

void state_set_subtree(TreeState *state, const Packed32 *counts, size_t count)
{
    state->subtree_changed = !buffer_holds(&state->subtree, counts, count * sizeof *counts);
    if (state->subtree_changed)
        buffer_assign(&state->subtree, counts, count * sizeof *counts);
}

/* Whether the `count` rows from `rank` on are those at `rows`, given that their lengths are. */
static bool same_rows(const TreeState *state, size_t rank, size_t count, const Packed32 *rows)
{
    const int32_t *lengths = state->columns[COLUMN_ROW_LEN];
    for (size_t end = rank + count; rank < end;) {
        int64_t start = state->row_starts[rank], values = lengths[rank];
        if (rows ? start < 0 : start != ROW_HASH_ONLY)
            return false;
        for (rank++; rows && rank < end && state->row_starts[rank] == start + values; rank++)
            values += lengths[rank];
        if (rows && values > 0 && memcmp((const int32_t *)state->rows.data + start, rows, values * sizeof *rows) != 0)
            return false;
        rows = rows ? rows + values : NULL;
    }
    return true;
}

static void put_row(TreeState *state, size_t rank, const Packed32 *row, int32_t length)
{
    if (!row) {
        state->row_starts[rank] = ROW_HASH_ONLY;
        return;
    }
    if (state->row_starts[rank] < 0 || length > state->columns[COLUMN_ROW_LEN][rank]) {
        state->row_starts[rank] = (int64_t)(state->rows.size / sizeof *row);
        buffer_extend(&state->rows, length * sizeof *row);
    }
    memcpy((int32_t *)state->rows.data + state->row_starts[rank], row, length * sizeof *row);
}

static void put_record(TreeState *state, size_t rank, const Records *records, size_t index, const Packed32 *row)
{
    const unsigned placement =
        1U << COLUMN_VALUE | 1U << COLUMN_TAIL_BASE | 1U << COLUMN_TAIL_CAPACITY | 1U << COLUMN_SEGMENTS;
    bool is_new = state->row_starts[rank] == ROW_NO_RECORD;
    unsigned differing = 0;
    for (int column = 0; !is_new && column < COLUMN_COUNT; column++)
        differing |= (unsigned)(state->columns[column][rank] != records->columns[column][index]) << column;
    if (!is_new && !differing && (!records->row_hashes || records->row_hashes[index] == state->row_hashes[rank]) &&
        same_rows(state, rank, 1, row))
        return;
    Change change = { (int32_t)rank, differing & placement };
    *(Change *)buffer_extend(&state->changes, sizeof change) = change;
    account(state, rank, -1);
    put_row(state, rank, row, records->columns[COLUMN_ROW_LEN][index]);
    for (int column = 0; column < COLUMN_COUNT; column++)
        state->columns[column][rank] = records->columns[column][index];
    if (records->row_hashes)
        state->row_hashes[rank] = records->row_hashes[index];
    account(state, rank, 1);
}

static bool block_is_known(const TreeState *state, size_t rank, const Records *records, size_t index,
                           const Packed32 *rows)
{
    if (rank + BLOCK_KEYS > state->count || index + BLOCK_KEYS > records->count)
        return false;
    for (int column = 0; column < COLUMN_COUNT; column++)
        if (!same_block(state->columns[column] + rank, records->columns[column] + index, BLOCK_KEYS * sizeof(int32_t)))
            return false;
    return (!records->row_hashes ||
            same_block(state->row_hashes + rank, records->row_hashes + index, BLOCK_KEYS * sizeof(uint64_t))) &&
           same_rows(state, rank, BLOCK_KEYS, rows);
}

/* Moves `next_rank` on to the key, which is mostly there already. */
static bool advance_to(TreeState *state, int32_t key)
{
    if (state->next_rank < state->count && state->columns[COLUMN_KEY][state->next_rank] == key)
        return true;
    int64_t rank = state_find(state, key);
    if (rank < (int64_t)state->next_rank)
        return false;
    state->next_rank = (size_t)rank;
    return true;
}

bool state_put(TreeState *state, const Records *records, GError **error)
{
    const Packed32 *keys = records->columns[COLUMN_KEY], *lengths = records->columns[COLUMN_ROW_LEN];
    const Packed32 *rows = records->rows;
    for (size_t index = 0; index < records->count;) {
        size_t end = MIN(index + BLOCK_KEYS, records->count);
        bool known = block_is_known(state, state->next_rank, records, index, rows);
        for (; index < end; rows = rows ? rows + lengths[index] : NULL, index++, state->next_rank++) {
            if (known)
                continue;
            if (!advance_to(state, keys[index]))
                return fail(error, "the record of the key %d is out of order, or the key is not in the key list",
                            keys[index]);
            put_record(state, state->next_rank, records, index, rows);
        }
    }
    return true;
}

/* Rows that grew have left their old places empty. */
static void repack_rows(TreeState *state)
{
    if (state->rows.size / sizeof(int32_t) <= state->kept_values + state->kept_values / 2 + SPARE_VALUES)
        return;
    Buffer packed = { 0 };
    int32_t *values = buffer_resize(&packed, state->kept_values * sizeof *values);
    for (size_t rank = 0, used = 0; rank < state->count; rank++) {
        if (state->row_starts[rank] < 0)
            continue;
        size_t length = (size_t)state->columns[COLUMN_ROW_LEN][rank];
        memcpy(values + used, state_row(state, rank), length * sizeof *values);
        state->row_starts[rank] = (int64_t)used;
        used += length;
    }
    buffer_clear(&state->rows);
    state->rows = packed;
}

bool state_end(TreeState *state, GError **error)
{
    repack_rows(state);
    size_t rank = 0;
    while (state->recordless > 0 && state->row_starts[rank] != ROW_NO_RECORD)
        rank++;
    return state->recordless == 0 || fail(error, "the key %d has no record", state->columns[COLUMN_KEY][rank]);
}

static int64_t hash_batch(TreeState *state, const Change *changes, size_t count)
{
    FnvJob jobs[HASH_BATCH];
    HashedRecord records[HASH_BATCH];
    int64_t misstated = -1;
    for (size_t i = 0; i < count; i++) {
        const int32_t *row = state_row(state, changes[i].rank);
        jobs[i] = row ? (FnvJob){ row, state->columns[COLUMN_ROW_LEN][changes[i].rank] * sizeof *row, FNV_START }
                      : (FnvJob){ .hash = state->row_hashes[changes[i].rank] };
    }
    fnv_run(jobs, count);
    for (size_t i = 0; i < count; i++) {
        int32_t rank = changes[i].rank;
        if (misstated < 0 && state->row_hashes[rank] != jobs[i].hash)
            misstated = rank;
        records[i].row_hash = state->row_hashes[rank] = jobs[i].hash;
        for (int column = 0; column < COLUMN_COUNT; column++)
            records[i].columns[column] = state->columns[column][rank];
        jobs[i] = (FnvJob){ &records[i], sizeof records[i], FNV_START };
    }
    fnv_run(jobs, count);
    for (size_t i = 0; i < count; i++)
        state->record_hashes[changes[i].rank] = jobs[i].hash;
    return misstated;
}

int64_t state_hash_changes(TreeState *state)
{
    size_t count;
    const Change *changes = state_changes(state, &count);
    int64_t first = -1;
    for (size_t done = 0; done < count; done += HASH_BATCH) {
        int64_t misstated = hash_batch(state, changes + done, MIN(count - done, HASH_BATCH));
        first = first < 0 ? misstated : first;
    }
    return first;
}

uint64_t state_hash_head(const Scalars *after, uint64_t keys_hash, uint64_t subtree_hash)
{
    const int64_t *values = after->values;
    const uint64_t head[] = { values[SCALAR_NUM_RECORDS],
                              values[SCALAR_FIXED_SIZE],
                              values[SCALAR_BUMP],
                              values[SCALAR_ALIGNMENT],
                              keys_hash,
                              subtree_hash };
    return fnv_add(FNV_START, head, sizeof head);
}
