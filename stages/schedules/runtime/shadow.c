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
    SHARED = 1 << 30,
    MARKED_FREE_BYTES = 4096, /* of a freed block, in which a later use is noticed */
};

typedef struct {
    uint32_t generation;
    uint32_t first; /* with SHARED, once a second thread has come */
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

static COLD void report_conflict(uintptr_t address, const Access *earlier, Access access)
{
    const Access *later = &access;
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

static bool conflicts(const Access *earlier, const Access *later)
{
    bool both_atomic = earlier->kind & later->kind & ACCESS_ATOMIC;
    return earlier->bytes & later->bytes && (earlier->kind | later->kind) & ACCESS_WRITE && !both_atomic;
}

/* Whether whatever races with `earlier` also races with `later`, which it happens before. */
static bool supersedes(const Access *later, const Access *earlier)
{
    return !(earlier->bytes & ~later->bytes) && !(earlier->kind & ~later->kind & ACCESS_WRITE) &&
           !(later->kind & ~earlier->kind & ACCESS_ATOMIC);
}

static inline __attribute__((always_inline)) bool check_cell(uintptr_t address, const Access *access, bool records)
{
    const Tick *clock = self->clock;
    Cell *cell = cell_at(address);
    bool is_current = cell->generation == runtime->generation;
    if (!is_current && !records)
        return false;
    uint32_t first = is_current ? cell->first & ~SHARED : 0, shared = is_current ? cell->first & SHARED : 0;
    /* The first access that this one supersedes gives it its place in the list. */
    Access *place = NULL;
    for (uint32_t *link = &first; *link;) {
        Access *earlier = &shadow->accesses[*link];
        bool ordered = earlier->tick <= clock[earlier->thread];
        shared |= (earlier->thread != access->thread) * SHARED;
        if (UNLIKELY(!ordered || earlier->kind & ACCESS_FREE) && conflicts(earlier, access))
            report_conflict(address, earlier, *access);
        bool superseded = ordered && supersedes(access, earlier);
        if (superseded && place) {
            *link = drop_access(*link);
            continue;
        }
        place = superseded ? earlier : place;
        link = &earlier->next;
    }
    if (!place) {
        uint32_t index = new_access();
        place = &shadow->accesses[index];
        place->next = first;
        first = index;
    }
    *place = (Access){ access->pc, access->tick, place->next, access->thread, access->bytes, access->kind };
    *cell = (Cell){ runtime->generation, first | shared };
    if (UNLIKELY(runtime->tracing) && address == runtime->raced_address)
        trace_access(access->kind, access->pc);
    return shared;
}

static __attribute__((noinline)) bool check_range(uintptr_t address, size_t size, unsigned kind, uintptr_t pc)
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

bool shadow_check(uintptr_t address, size_t size, unsigned kind, uintptr_t pc)
{
    const Thread *thread = self;
    unsigned offset = address % CELL_BYTES;
    if (UNLIKELY(size > CELL_BYTES || offset + size > CELL_BYTES))
        return check_range(address, size, kind, pc);
    Access access = { pc, thread->clock[thread->id], 0, thread->id, ((1U << size) - 1) << offset, kind };
    return check_cell(address - offset, &access, true);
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
        for (uint32_t index = cell->first & ~SHARED; index;)
            index = drop_access(index);
        *cell = (Cell){ 0 };
    }
}
