/* The memory that the engine shares with the runtime in each process of a program under test. The engine fills in the
 * Job and starts the workers; each fills in its Report and exits. Most of it is never touched, and so costs nothing. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define PROTOCOL_VARIABLE "ENGINE_EXPLORE" /* "DESCRIPTOR WORKER" */
#define PROTOCOL_SECTION ".engine_explore" /* of a program that has the runtime; holds the mark */
#define PROTOCOL_MARK "engine explore, v4" /* change it with anything in this file */

enum {
    MAX_THREADS = 128,
    MAX_STEPS = 1 << 24,
    MAX_FINDINGS = 32,
    MAX_RACY_SITES = 4096,
    MAX_FILTERS = 32,
    MAX_MODULES = 255,
    MAX_HOLDS = 16,
    MAX_FRAMES = 24,
    MAX_TRACE_STEPS = 4096,
    TEXT_BYTES = 256,
    TEXT_POOL_BYTES = 1 << 20,
    FEWEST_THREADS = 8,
};

/* A schedule is a byte for each decision: a thread's number, with this bit if it is the waiter that a signal wakes. */
enum {
    PICK_WAITER = 0x80,
};

typedef enum {
    STRATEGY_DPOR,
    STRATEGY_ALL,
    STRATEGY_RANDOM,
    STRATEGY_PCT,
    STRATEGY_ESTIMATE,
    STRATEGY_NEAR,
    STRATEGY_REPLAY,  /* the given picks exactly */
    STRATEGY_IMITATE, /* those of them that are possible */
} Strategy;

typedef enum {
    TASK_SEARCH,
    TASK_SHRINK, /* replays, shrinks and traces */
    TASK_TRACE,  /* replays and traces */
    TASK_DEBUG,  /* replays once, without forking, and traps at a failure */
} WorkerTask;

/* What counts as one variable for partial-order reduction. */
typedef enum {
    GRAIN_ADDRESS,
    GRAIN_BLOCK, /* 16 bytes, once accesses of different sizes overlap */
    GRAIN_MEMORY,
} Grain;

/* What a search must know of the program beforehand. A run that finds more ends it, and the engine starts again. */
typedef struct {
    uint32_t threads; /* room for so many */
    Grain grain;
    bool real_threads;
    bool watches_locks; /* they are set up or destroyed while other threads may use them */
    bool uses_outside;  /* files or the like, which workers would share */
    uint32_t site_count;
    uint64_t sites[MAX_RACY_SITES]; /* plain accesses that are decision points: module << 40 | offset */
} Lessons;

typedef struct {
    WorkerTask task;
    Strategy strategy;
    uint64_t seed, limit;
    bool keep_going, allow_races, patient;
    int32_t preemptions; /* or -1 */
    uint32_t depth, distance, spins, max_steps;
    int64_t stall_ns;
    uint32_t filter_count;
    char filters[MAX_FILTERS][TEXT_BYTES];
    Lessons lessons;
    uint32_t pick_count;
    uint8_t picks[MAX_STEPS];
} WorkerJob;

typedef enum {
    VERDICT_RUNNING,
    VERDICT_PASSED,
    VERDICT_ASSERTION,
    VERDICT_DEADLOCK,
    VERDICT_RACE,
    VERDICT_CRASH,
    VERDICT_LIVELOCK,
    VERDICT_REDUNDANT, /* whatever could follow has been tried */
    /* These three end the worker. */
    VERDICT_LEARNED,
    VERDICT_UNSUPPORTED,
    VERDICT_DIVERGED,
} RunVerdict;

static inline bool verdict_is_failure(RunVerdict verdict)
{
    return verdict >= VERDICT_ASSERTION && verdict <= VERDICT_LIVELOCK;
}

/* Why a search that ran to its end is still not exhaustive. */
typedef enum {
    GAP_LOOP = 1 << 0,
    GAP_TIMEOUTS = 1 << 1,
    GAP_WRITERS_FIRST = 1 << 2,
    GAP_UNWATCHED = 1 << 3,
    GAP_RANDOMNESS = 1 << 4,
    GAP_HIDDEN_STATE = 1 << 5,
    GAP_POLLED_LOCK = 1 << 6,
    GAP_RACE = 1 << 7,
    GAP_LENGTH = 1 << 8,
} Gap;

typedef enum {
    OP_LOCK,
    OP_TRYLOCK,
    OP_UNLOCK,
    OP_READ_LOCK,
    OP_TRY_READ_LOCK,
    OP_READ_UNLOCK,
    OP_WAIT,
    OP_WAKE,
    OP_RELOCK,
    OP_SIGNAL,
    OP_BROADCAST,
    OP_TAKE,
    OP_TRY_TAKE,
    OP_POST,
    OP_BARRIER,
    OP_ONCE,
    OP_ONCE_DONE,
    OP_LOAD,
    OP_STORE,
    OP_UPDATE,
    OP_READ,
    OP_WRITE,
    OP_FREE,
    OP_YIELD,
    OP_CALL,
    OP_PAUSE,
    OP_JOIN,
    OP_EXIT,
} OpKind;

static inline const char *op_name(OpKind kind)
{
    static const char *const names[] = {
        "lock",      "trylock", "unlock",  "rdlock", "tryrdlock", "rdunlock", "wait",      "wake", "relock", "signal",
        "broadcast", "take",    "trytake", "post",   "barrier",   "once",     "once-done", "load", "store",  "update",
        "read",      "write",   "free",    "yield",  "call",      "pause",    "join",      "exit",
    };
    return kind <= OP_EXIT ? names[kind] : "?";
}

/* An offset into Trace.texts; 0 is the empty text. */
typedef uint32_t TextId;

typedef struct {
    uint64_t frames[MAX_FRAMES]; /* return addresses, innermost first, up to a 0 */
} CallStack;

typedef struct {
    uint32_t number;
    uint8_t thread, kind;
    bool alone; /* no other thread exists */
    bool preempts, refused, timed_out;
    uint64_t address; /* or the thread that is joined */
    uint64_t awaited; /* the condition that must be signalled before a relock */
    TextId label, name, awaited_name;
    CallStack stack;
} TraceStep;

typedef struct {
    TextId name;
    uint64_t start; /* its function */
    bool finished, runnable;
    TraceStep next;
    uint32_t hold_count;
    TraceStep holds[MAX_HOLDS];
} TraceThread;

typedef struct {
    uint32_t step_count, thread_count;
    TraceStep steps[MAX_TRACE_STEPS]; /* a ring */
    TraceThread threads[MAX_THREADS];
    TraceStep accesses[2]; /* of a race or a use after free: the earlier, the later */
    uint32_t text_bytes;
    char texts[TEXT_POOL_BYTES];
} Trace;

typedef struct {
    RunVerdict verdict;
    uint32_t thread;
    uint64_t signature; /* equal for failures of one cause, within a process */
    bool stalled;       /* it used up its processor time */
    bool has_accesses;
    int32_t blocked_call; /* the number of the system call that never returned, plus one */
    char text[2 * TEXT_BYTES];
    CallStack stack;
} Ending;

typedef struct {
    Ending ending;
    uint64_t run, count; /* the first run that ended so, and how many did */
    uint32_t preemptions, pick_count;
    uint64_t check; /* a hash of who did what */
    uint8_t picks[MAX_STEPS];
} Finding;

typedef struct {
    uint64_t base, start, end;
    char path[1024];
} Module;

typedef struct {
    _Alignas(128) bool started;
    bool finished, real_threads, exhausted, filter_matched;
    uint64_t schedules, failing, redundant, steps;
    uint32_t gaps, pct_steps;
    long double weight, weight_squares, failing_weight;
    Ending stop; /* what ended the worker early */
    uint64_t stop_run;
    Lessons lessons;
    uint32_t module_count, late_count;
    Module modules[MAX_MODULES];
    Module late_modules[MAX_MODULES]; /* the paths of those that any run loaded */
    Trace trace;
    uint32_t finding_count;
    Finding findings[MAX_FINDINGS];
} WorkerReport;

typedef struct {
    WorkerJob job;
    _Alignas(128) _Atomic uint64_t next_run;
    _Alignas(128) _Atomic uint64_t end_run; /* no run from this number on is started */
    _Atomic bool out_of_time;
    WorkerReport reports[];
} Shared;
