/* For every 8 bytes, the list of accesses that a later one could still race with. No race is missed or invented. */
#include "stages/schedules/runtime/memory.h"

#include "stages/schedules/runtime/run.h"
#include "stages/schedules/runtime/trace.h"

enum {
    CELL_BYTES = 8,
    CHUNK_BITS = 20,
    ADDRESS_BITS = 47,
    MAX_CHUNKS = 1 << 16,
    MAX_ACCESSES = 1 << 27,
    MARKED_FREE_BYTES = 4096, /* of a freed block, in which a later use is noticed */
};

typedef struct {
    uint32_t generation;
    uint32_t first : 31, shared : 1;
} Cell;

typedef struct {
    uintptr_t pc;
    Tick tick;
    uint32_t next;
    uint8_t thread, bytes, kind;
} Access;

typedef struct {
    uint32_t chunk_count;
    uint32_t directory[UINT64_C(1) << (ADDRESS_BITS - CHUNK_BITS)];
    Access accesses[MAX_ACCESSES];
    Cell chunks[MAX_CHUNKS][(1 << CHUNK_BITS) / CELL_BYTES];
} Shadow;

static Shadow *const shadow = (Shadow *)SHADOW_ADDRESS;

size_t shadow_bytes(void)
{
    return sizeof(Shadow);
}

static uint32_t *chunk_entry(uintptr_t address)
{
    return &shadow->directory[(address >> CHUNK_BITS) % LENGTH(shadow->directory)];
}

static Cell *cell_at(uintptr_t address)
{
    uint32_t *chunk = chunk_entry(address);
    if (UNLIKELY(!*chunk) && (*chunk = ++shadow->chunk_count) == MAX_CHUNKS)
        run_end(VERDICT_UNSUPPORTED, 0, "spreads over more than 64 GiB of memory");
    return &shadow->chunks[*chunk][address % (1 << CHUNK_BITS) / CELL_BYTES];
}

static uint32_t new_access(void)
{
    Run *run = &runtime->run;
    uint32_t index = run->free_access;
    if (index)
        run->free_access = shadow->accesses[index].next;
    else if ((index = ++run->access_count) == MAX_ACCESSES)
        run_end(VERDICT_UNSUPPORTED, 0, "uses more memory than the race detector can follow, which is about 1 GiB");
    return index;
}

static uint32_t drop_access(uint32_t index)
{
    uint32_t next = shadow->accesses[index].next;
    shadow->accesses[index].next = runtime->run.free_access;
    runtime->run.free_access = index;
    return next;
}

static void report_conflict(uintptr_t address, const Access *earlier, const Access *later)
{
    bool after_free = earlier->kind & ACCESS_FREE;
    if (runtime->allow_races && earlier->tick > self->clock[earlier->thread])
        memory_learn_race(earlier->kind & ACCESS_ATOMIC ? 0 : earlier->pc, later->kind & ACCESS_ATOMIC ? 0 : later->pc);
    if (runtime->allow_races && !after_free)
        return;
    runtime->raced_address = address;
    address += __builtin_ctz(earlier->bytes & later->bytes);
    trace_conflict(address, earlier->thread, earlier->kind, earlier->pc, later->kind, later->pc);
    if (after_free)
        run_end(VERDICT_CRASH, later->pc, "use of freed memory");
    run_note_gap(GAP_RACE);
    /* Whichever comes first, it is the same race. */
    runtime->ending.signature = trace_site(earlier->pc) + trace_site(later->pc);
    run_end(VERDICT_RACE, 0, "two threads use the same memory, one writes, and nothing orders them");
}

/* Whether whatever races with `earlier` also races with `later`, which it happens before. */
static bool supersedes(const Access *later, const Access *earlier)
{
    return !(earlier->bytes & ~later->bytes) && !(earlier->kind & ~later->kind & ACCESS_WRITE) &&
           !(later->kind & ~earlier->kind & ACCESS_ATOMIC);
}

static bool check_cell(uintptr_t address, const Access *access, bool records)
{
    const Tick *clock = self->clock;
    Cell *cell = cell_at(address);
    if (cell->generation != runtime->generation) {
        if (!records)
            return false;
        *cell = (Cell){ runtime->generation };
    }
    uint32_t first = cell->first;
    for (uint32_t *link = &first; *link;) {
        Access *earlier = &shadow->accesses[*link];
        bool ordered = earlier->tick <= clock[earlier->thread];
        cell->shared |= earlier->thread != access->thread;
        if (earlier->bytes & access->bytes &&
            UNLIKELY(earlier->kind & ACCESS_FREE || (!ordered && (earlier->kind | access->kind) & ACCESS_WRITE &&
                                                     !(earlier->kind & access->kind & ACCESS_ATOMIC))))
            report_conflict(address, earlier, access);
        if (ordered && supersedes(access, earlier))
            *link = drop_access(*link);
        else
            link = &earlier->next;
    }
    uint32_t index = new_access();
    shadow->accesses[index] = *access;
    shadow->accesses[index].next = first;
    cell->first = index;
    if (UNLIKELY(runtime->tracing) && address == runtime->raced_address)
        trace_access(access->kind, access->pc);
    return cell->shared;
}

bool shadow_check(uintptr_t address, size_t size, unsigned kind, uintptr_t pc)
{
    const Thread *thread = self;
    Access access = { pc, thread->clock[thread->id], .thread = thread->id, .kind = kind };
    bool shared = false;
    for (size_t done = 0; done < size;) {
        unsigned offset = (address + done) % CELL_BYTES;
        size_t count = size - done < CELL_BYTES - offset ? size - done : CELL_BYTES - offset;
        access.bytes = ((1U << count) - 1) << offset;
        bool records = !(kind & ACCESS_FREE) || done < MARKED_FREE_BYTES;
        if (records || *chunk_entry(address + done))
            shared |= check_cell(address + done - offset, &access, records);
        else
            count = (1 << CHUNK_BITS) - (address + done) % (1 << CHUNK_BITS);
        done += count;
    }
    return shared;
}

void shadow_forget(uintptr_t address, size_t size)
{
    for (uintptr_t at = address; at < address + size; at += CELL_BYTES) {
        if (!*chunk_entry(at)) {
            at = (at | ((1 << CHUNK_BITS) - 1)) + 1 - CELL_BYTES;
            continue;
        }
        Cell *cell = cell_at(at);
        if (cell->generation != runtime->generation)
            continue;
        for (uint32_t index = cell->first; index;)
            index = drop_access(index);
        *cell = (Cell){ 0 };
    }
}
