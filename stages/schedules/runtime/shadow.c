/* For every 8 bytes, the list of accesses that a later one could still race with. No race is missed or invented. */
#include "stages/schedules/runtime/memory.h"

#include "stages/schedules/runtime/run.h"
#include "stages/schedules/runtime/trace.h"

enum {
    CELL_BYTES = 8,
    CHUNK_BITS = 20,
    CHUNK_BYTES = 1 << CHUNK_BITS,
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

/* What an access does, in one word: a bit for each byte of the cell, these two bits, its thread and its place. */
typedef uint64_t Deed;
enum {
    DEED_BYTES = 0xff,
    DEED_WRITES = 1 << 8,
    DEED_PLAIN = 1 << 9,
    DEED_THREAD_SHIFT = 10,
    DEED_PC_SHIFT = 17,
};

/* In the tick of a free, so that no access seems to come after it. */
#define FREED (UINT32_C(1) << 31)

typedef struct {
    Deed deed;
    uint32_t tick, next;
} Access;

typedef struct {
    Access accesses[MAX_ACCESSES];
    uint32_t directory[UINT64_C(1) << (ADDRESS_BITS - CHUNK_BITS)];
    Cell chunks[MAX_CHUNKS][CHUNK_BYTES / CELL_BYTES];
    uint32_t chunk_count;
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

static ALWAYS_INLINE Cell *cell_at(uintptr_t address)
{
    uint32_t *chunk = chunk_entry(address);
    if (UNLIKELY(!*chunk) && (*chunk = ++shadow->chunk_count) == MAX_CHUNKS)
        run_end(VERDICT_UNSUPPORTED, 0, "spreads over more than 64 GiB of memory");
    return &shadow->chunks[*chunk][address % CHUNK_BYTES / CELL_BYTES];
}

static ALWAYS_INLINE uint32_t new_access(void)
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

static unsigned thread_of(Deed deed)
{
    return (deed >> DEED_THREAD_SHIFT) % MAX_THREADS;
}

static unsigned kind_of(const Access *access)
{
    return (access->deed & DEED_WRITES ? ACCESS_WRITE : 0) | (access->deed & DEED_PLAIN ? 0 : ACCESS_ATOMIC) |
           (access->tick & FREED ? ACCESS_FREE : 0);
}

/* The running thread's, as yet to none of a cell's bytes. */
static Access access_now(unsigned kind, uintptr_t pc)
{
    const Thread *thread = self;
    return (Access){ pc << DEED_PC_SHIFT | thread->id << DEED_THREAD_SHIFT | (kind & ACCESS_WRITE ? DEED_WRITES : 0) |
                         (kind & ACCESS_ATOMIC ? 0 : DEED_PLAIN),
                     thread->clock[thread->id] | (kind & ACCESS_FREE ? FREED : 0) };
}

static COLD void report_conflict(uintptr_t address, const Access *earlier, Deed deed, uint32_t tick)
{
    unsigned thread = thread_of(earlier->deed);
    uintptr_t earlier_pc = earlier->deed >> DEED_PC_SHIFT, pc = deed >> DEED_PC_SHIFT;
    bool after_free = earlier->tick & FREED;
    if (runtime->allow_races && (Tick)(earlier->tick & ~FREED) > self->clock[thread])
        memory_learn_race(earlier->deed & DEED_PLAIN ? earlier_pc : 0, deed & DEED_PLAIN ? pc : 0);
    if (runtime->allow_races && !after_free)
        return;
    runtime->raced_address = address;
    trace_conflict(address + __builtin_ctzll(earlier->deed & deed), thread, kind_of(earlier), earlier_pc,
                   kind_of(&(Access){ deed, tick }), pc);
    if (after_free)
        run_end(VERDICT_CRASH, pc, "use of freed memory");
    run_note_gap(GAP_RACE);
    /* Whichever comes first, it is the same race. */
    runtime->ending.signature = trace_site(earlier_pc) + trace_site(pc);
    run_end(VERDICT_RACE, 0, "two threads use the same memory, one writes, and nothing orders them");
}

static bool conflicts(Deed earlier, Deed later)
{
    return earlier & later & DEED_BYTES && (earlier | later) & DEED_WRITES && (earlier | later) & DEED_PLAIN;
}

/* Whether whatever races with `earlier` also races with `later`, which it happens before. */
static bool supersedes(Deed later, Deed earlier)
{
    return !(earlier & ~later & (DEED_BYTES | DEED_WRITES | DEED_PLAIN));
}

/* `address` is the cell's. */
static ALWAYS_INLINE bool check_cell(Cell *cell, uintptr_t address, Deed deed, uint32_t tick)
{
    if (cell->generation != runtime->generation) {
        uint32_t index = new_access();
        shadow->accesses[index] = (Access){ deed, tick };
        *cell = (Cell){ runtime->generation, index };
        return false;
    }
    const Tick *clock = self->clock;
    Deed differences = 0;
    /* The first access that this one supersedes gives it its place in the list. */
    Access *place = NULL, *previous = NULL;
    for (uint32_t index = cell->first & ~SHARED; index;) {
        Access *earlier = &shadow->accesses[index];
        differences |= earlier->deed ^ deed;
        if (UNLIKELY(earlier->tick > (uint32_t)clock[thread_of(earlier->deed)])) {
            if (UNLIKELY(conflicts(earlier->deed, deed)))
                report_conflict(address, earlier, deed, tick);
        } else if (supersedes(deed, earlier->deed)) {
            if (place) {
                index = previous->next = drop_access(index);
                continue;
            }
            place = earlier;
        }
        previous = earlier;
        index = earlier->next;
    }
    uint32_t first = cell->first | (thread_of(differences) ? SHARED : 0);
    if (!place) {
        uint32_t index = new_access();
        place = &shadow->accesses[index];
        place->next = first & ~SHARED;
        first = index | (first & SHARED);
    }
    place->deed = deed;
    place->tick = tick;
    cell->first = first;
    return first & SHARED;
}

static unsigned bytes_between(uintptr_t start, uintptr_t end, uintptr_t cell)
{
    return (start > cell ? DEED_BYTES << (start - cell) : DEED_BYTES) &
           (end < cell + CELL_BYTES ? DEED_BYTES >> (cell + CELL_BYTES - end) : DEED_BYTES);
}

/* Unless it `records`, it passes over memory that this run has not used. */
static ALWAYS_INLINE bool check_cells(uintptr_t start, uintptr_t end, Access access, bool records)
{
    bool shared = false;
    for (uintptr_t at = start - start % CELL_BYTES, stop; at < end; at = stop) {
        stop = (at | (CHUNK_BYTES - 1)) + 1 < end ? (at | (CHUNK_BYTES - 1)) + 1 : end;
        if (!records && !*chunk_entry(at))
            continue;
        for (Cell *cell = cell_at(at); at < stop; cell++, at += CELL_BYTES)
            if (records || cell->generation == runtime->generation)
                shared |= check_cell(cell, at, access.deed | bytes_between(start, end, at), access.tick);
    }
    return shared;
}

static __attribute__((noinline)) bool check_range(uintptr_t address, size_t size, unsigned kind, uintptr_t pc)
{
    Access access = access_now(kind, pc);
    uintptr_t end = address + size;
    uintptr_t marked_end = kind & ACCESS_FREE && size > MARKED_FREE_BYTES ? address + MARKED_FREE_BYTES : end;
    bool shared = check_cells(address, marked_end, access, true);
    if (marked_end != end)
        shared |= check_cells(marked_end, end, access, false);
    if (runtime->tracing && runtime->raced_address + CELL_BYTES > address && runtime->raced_address < end)
        trace_access(kind, pc);
    return shared;
}

ALWAYS_INLINE bool shadow_check_inline(uintptr_t address, size_t size, unsigned kind, uintptr_t pc)
{
    unsigned offset = address % CELL_BYTES;
    if (UNLIKELY(size > CELL_BYTES || offset + size > CELL_BYTES || runtime->tracing))
        return check_range(address, size, kind, pc);
    Access access = access_now(kind, pc);
    return check_cell(cell_at(address), address - offset, access.deed | ((1U << size) - 1) << offset, access.tick);
}

__attribute__((noinline)) bool shadow_check(uintptr_t address, size_t size, unsigned kind, uintptr_t pc)
{
    return shadow_check_inline(address, size, kind, pc);
}

void shadow_forget(uintptr_t address, size_t size)
{
    for (uintptr_t at = address; at < address + size; at += CELL_BYTES) {
        if (!*chunk_entry(at)) {
            at = (at | (CHUNK_BYTES - 1)) + 1 - CELL_BYTES;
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
