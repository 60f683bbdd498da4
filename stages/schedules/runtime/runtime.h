/* The runtime that `engine cc` links into a program. It needs only libc.
 *
 * One thread of the program runs at a time. A hook describes what its caller is about to do as an Op and calls
 * run_step, which returns once the picker has chosen that thread; the hook then carries the operation out. Starting,
 * joining and ending a thread commute with everything, so they happen at once and are no steps.
 *
 * All state lies at one fixed address, outside the memory that is restored between runs. With real threads that
 * mapping is shared, so a forked child carries the search on. Hooks called on other threads than the program's, or
 * outside the explorer, pass on to libc. */
#pragma once

#include "stages/schedules/protocol.h"

#include <pthread.h>
#include <stddef.h>
#include <string.h>

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COLD __attribute__((cold, noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define LENGTH(array) (sizeof(array) / sizeof(*(array)))

/* Fixed, so that addresses are the same in a search and in its replay. */
#define STACKS_ADDRESS UINT64_C(0x200000000000) /* each stack has a gap of its own size below it */
#define HEAP_ADDRESS UINT64_C(0x210000000000)
#define SHADOW_ADDRESS UINT64_C(0x220000000000)
#define NO_TLS_ADDRESS UINT64_C(0x230000000000) /* nothing is mapped near it */
#define TABLES_ADDRESS UINT64_C(0x240000000000)
#define SNAPSHOT_ADDRESS UINT64_C(0x250000000000)
#define END_ADDRESS UINT64_C(0x260000000000)
#define RUNTIME_ADDRESS UINT64_C(0x70000000) /* low enough to be a part of each instruction that uses it */
#define STACK_BYTES (UINT64_C(16) << 20)
#define ARENA_BYTES (UINT64_C(4) << 30)
#define NS_PER_SECOND INT64_C(1000000000)
#define START_OF_TIME_NS (INT64_C(1700000000) * NS_PER_SECOND)

enum {
    PAGE_BYTES = 4096,
    MAX_OBJECTS = 1 << 20,
    MAX_EXIT_HANDLERS = 1 << 14,
    MAX_VISITS = 16,
    MAX_KEYS = 1024,
    SIZE_CLASSES = 33,
    PROBE_LENGTH = 24,
    MAX_TREE_STEPS = 1 << 20,
    FIRST_PROBE = 1 << 12,
};

typedef unsigned __int128 ThreadSet;

static inline ThreadSet set_of(unsigned id)
{
    return (ThreadSet)1 << id;
}

static inline bool set_has(ThreadSet set, unsigned id)
{
    return (set >> id) & 1;
}

static inline unsigned set_first(ThreadSet set)
{
    return (uint64_t)set ? __builtin_ctzll((uint64_t)set) : 64 + __builtin_ctzll((uint64_t)(set >> 64));
}

static inline unsigned set_size(ThreadSet set)
{
    unsigned size = 0;
    for (; set; set &= set - 1)
        size++;
    return size;
}

#define set_each(id, set)                                                                                              \
    for (ThreadSet id##_left = (set); id##_left; id##_left &= id##_left - 1)                                           \
        for (unsigned id = set_first(id##_left), id##_once = 1; id##_once; id##_once = 0)

static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

/* A vector clock is an array of these, one for each thread that there is room for. */
typedef int32_t Tick;
typedef Tick Ticks __attribute__((vector_size(16), aligned(4)));

/* A hook's frame: the caller's registers lie below it, its return address and stack above. */
typedef const uintptr_t *Caller;

static inline uintptr_t caller_pc(Caller caller)
{
    return caller[1];
}

typedef enum {
    CLOSED_TO_WRITERS = 1,
    CLOSED_TO_READERS = 2,
    CLOSED_TO_ALL = 3,
} Closed;

/* Whatever steps can conflict on: a lock, a condition, a variable. It lasts one run. */
typedef struct {
    uintptr_t address;
    ThreadSet waiters;
    Tick *clock, *readers_clock;
    int64_t time_ns;
    uint32_t last_step, last_write; /* from 1 */
    uint32_t count;                 /* holds of a lock; of a variable, whether it was updated since its last store */
    uint32_t acquisition;           /* which of its owner's */
    TextId name, label;
    uint16_t bytes; /* those of its 16-byte block that are in use */
    uint8_t owner, closed;
} Object;

typedef struct {
    OpKind kind;
    uint8_t needs; /* Closed bits that block it */
    bool writes;
    bool timed;   /* it goes ahead even when blocked, by timing out */
    bool unwoken; /* a timed wait that nothing has signalled */
    uint8_t compared_size;
    Object *object, *other; /* only the first can block it, or be opened by it */
    const volatile void *address;
    const void *compared; /* if set, it writes only when the address holds this */
    uintptr_t pc;
    int64_t deadline_ns;
} Op;

/* An arrival at an operation that a loop may be polling. */
typedef struct {
    uintptr_t pc;
    const volatile void *address;
    uint64_t state; /* 0 if unknown */
    uint32_t repeats, acquisitions;
    bool holding;
} Visit;

typedef struct Destructor {
    void (*function)(void *);
    void *argument;
    struct Destructor *next;
} Destructor;

typedef struct {
    void *context;
    uintptr_t tls; /* its thread pointer, which is NO_TLS_ADDRESS until it first needs one */
} Fiber;

typedef struct Thread {
    Op op;
    ThreadSet set; /* of itself alone */
    unsigned id;
    /* From here to `clock`, zeroed when the thread is created. */
    uint32_t steps, arrivals, visit_count, acquisitions, clock_reads;
    uint64_t path; /* a hash of the code that it has run */
    uint64_t accesses, next_probe;
    uint64_t held;       /* the sum of the addresses of its locks */
    uint64_t impurities; /* counts what it did that changed nothing, yet cannot be skipped */
    int64_t time_ns;
    void *(*start)(void *);
    void *argument, *result;
    struct Thread *joiner;
    const Object *awaited; /* the condition, while it waits to be woken and relock */
    Destructor *destructors;
    TextId label, op_label;
    bool detached, fenced, used_keys, wants_more_stack;

    Tick *clock, *fence_clock, *unfenced_clock; /* happens-before, for races */
    Tick *order;                                /* the last step of each thread that must come before its next */
    pthread_t handle;
    const uintptr_t *stack_top;
    Fiber fiber;
    char *fiber_stack;
    uintptr_t lent_tls;
    const void *fresh_tls;
    __pthread_unwind_buf_t exit_buffer;
    _Atomic uint32_t turn;
    int kernel_id;
    size_t arena_bytes;
    void *free_blocks[SIZE_CLASSES];
    Visit visits[MAX_VISITS];
    const volatile void *probed[PROBE_LENGTH];
} Thread;

/* Zeroed before each run. */
typedef struct {
    ThreadSet live;
    ThreadSet ready;    /* can go on without a decision */
    ThreadSet pending;  /* stand before a step */
    ThreadSet pausing;  /* of those, before one that nothing conflicts with */
    ThreadSet spinning; /* have been round a loop that changed nothing */
    ThreadSet tired;    /* have looped for so long that the others should run */
    ThreadSet stuck;    /* were let spin again, in vain */
    ThreadSet asleep;   /* the sleep set */
    Thread *current, *last, *resumed;
    uint64_t resumed_state;
    uint32_t resumed_at, stuck_since, vain_rounds, graces;
    uint32_t thread_count, object_count, access_count, free_access, handler_count, stream_count;
    uint32_t length, contested, last_progress, preemptions, switches;
    uint64_t path, check;
    bool is_uniform, exiting, settled, learned, moved_streams, watches_locks;
    double weight;
} Run;

typedef struct {
    Strategy strategy;
    uint64_t random;
    const uint8_t *guide;
    uint32_t guide_length, guide_position;
    uint32_t pct_steps;
    uint32_t change_count, changes[64];
    uint32_t detour_thread, detour_steps;
    uint64_t priorities[MAX_THREADS];
    uint32_t ahead[MAX_THREADS];
    uint8_t sizes[256], members[256][8]; /* of each set of the first eight threads */
} Picker;

typedef struct Node Node;

typedef struct {
    Node *nodes;
    Tick *orders;
    uint32_t length;
    int32_t bound; /* of preemptions, or -1 */
    bool active, reduces;
} Tree;

typedef struct {
    uint32_t count;
    uintptr_t pcs[64];
} SiteList;

typedef struct {
    uint32_t generation, index;
} Slot;

typedef struct {
    const void *stream;
    pthread_mutex_t mutex;
} StreamLock;

typedef struct {
    Run run;
    Ending ending;
    Picker picker;
    Tree tree;
    uint32_t width;      /* of a vector clock */
    uint32_t generation; /* of the run; marks what is current in tables that are never cleared */
    bool real_threads, tracing, keeps_texts, instrumented, sanitized, watches_calls, allow_races, patient;
    uint32_t max_steps, spins;
    uint32_t traced_length, raced_unwinds;
    uintptr_t raced_address;
    Shared *shared;
    const WorkerJob *job;
    WorkerReport *report;
    Thread threads[MAX_THREADS];

    int argument_count;
    char **arguments;
    void (*const *constructors)(int, char **, char **);
    struct {
        int (*create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
        void (*exit)(void *);
        int (*key_create)(pthread_key_t *, void (*)(void *));
        int (*set_specific)(pthread_key_t, const void *);
    } libc;

    Fiber driver;
    size_t tls_bytes;
    struct Snapshot *snapshot;
    char *heap_start; /* libc's */
    char selectors[MAX_THREADS + 1];
    uintptr_t trapped_frame[2];
    CallStack call_stack; /* of the system call that is under way */
    uint64_t seen_progress;
    int64_t stalled_ns;
    uint32_t first_modules; /* those loaded at the start */
    uint64_t filter_results[1024];
    CallStack raced_stacks[MAX_THREADS][2];
    bool polls_under_lock;
    SiteList refusal_sites, retry_sites;
    uint8_t racy_offsets[PAGE_BYTES];
    void (*key_destructors[MAX_KEYS])(void *);
    Destructor exit_handlers[MAX_EXIT_HANDLERS];
    StreamLock stream_locks[64];
    TextId text_slots[1 << 15];
    Slot object_slots[2 * MAX_OBJECTS];
    Object no_object;
    Object objects[MAX_OBJECTS];
    Tick *object_clocks;
    uint8_t picks[MAX_STEPS], guide[MAX_STEPS];
} Runtime;

static Runtime *const runtime = (Runtime *)RUNTIME_ADDRESS;

/* The program's thread that is running this code, or NULL. A fiber finds it without thread-local storage. */
#define self (UNLIKELY(!self_as_fiber) ? self_as_thread : self_as_fiber)
extern Thread *self_as_fiber __attribute__((visibility("hidden")));
extern __thread Thread *volatile self_as_thread __attribute__((tls_model("local-exec")));

static inline void self_set(Thread *thread)
{
    if (runtime->real_threads)
        self_as_thread = thread;
    else
        self_as_fiber = thread;
}

static inline void clock_join(Tick *restrict into, const Tick *restrict from)
{
    for (uint32_t i = 0, count = runtime->run.thread_count; i == 0 || UNLIKELY(i < count); i += 4) {
        Ticks ours = *(Ticks *)(into + i), theirs = *(const Ticks *)(from + i), later = theirs > ours;
        *(Ticks *)(into + i) = (theirs & later) | (ours & ~later);
    }
}

static inline void clock_clear(Tick *clock)
{
    memset(clock, 0, FEWEST_THREADS * sizeof(Tick));
    if (UNLIKELY(runtime->width > FEWEST_THREADS))
        memset(clock, 0, runtime->width * sizeof(Tick));
}

static inline void clock_release(Thread *thread, Tick *into)
{
    clock_join(into, thread->clock);
    /* Four at a time, as they are read: a narrower store would stall the next load. */
    *(Ticks *)(thread->clock + (thread->id & ~3U)) -= (Ticks){ 0, 1, 2, 3 } == (Tick)(thread->id & 3);
}

static inline char *stack_base(unsigned id)
{
    return (char *)(STACKS_ADDRESS + STACK_BYTES * (2 * id + 1));
}

static inline bool op_is_blocked(const Op *op)
{
    return op->needs & op->object->closed;
}

static inline bool op_writes(const Op *op)
{
    if (UNLIKELY(op->compared) && !op_is_blocked(op))
        return memcmp((const void *)op->address, op->compared, op->compared_size) == 0;
    return op->writes;
}
