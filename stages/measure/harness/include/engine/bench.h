/* Benchmarks of C and C++ functions, for the engine's time/function steps or to run by hand. See functions.md.
 *
 *     static void parse(BenchRun *run)
 *     {
 *         BENCH_LOOP (run) {
 *             const char *text = "12345";
 *             BENCH_HIDE(text);
 *             BENCH_KEEP(atoi(text));
 *         }
 *     }
 *
 *     BENCH_MAIN(suite)
 *     {
 *         bench_add(suite, (BenchCase){ .name = "parse", .run = parse });
 *     }
 *
 * Build with: cc -O2 bench.c $(pkg-config --cflags --libs engine-bench)
 *
 * Every text is copied. Hooks are called on the main thread, in a process that runs only their case. */
#ifndef ENGINE_BENCH_H
#define ENGINE_BENCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What every hook gets. */
typedef struct {
    void *state;         /* the case's state_size bytes: zeroed before setup, and aligned to 64 */
    uint64_t iterations; /* how often `run` must repeat its body; BENCH_LOOP does that */
    int64_t argument;    /* the case's */
} BenchRun;

typedef void (*BenchHook)(BenchRun *run);

typedef enum {
    BENCH_STEADY, /* the page cache is left alone */
    BENCH_WARM,
    BENCH_COLD,
} BenchCache;

/* Only `name` and `run` are required. There is no pointer to data here, as it could outlive what it points to: let
 * `setup` build the data in the state block. */
typedef struct {
    const char *name;
    const char *variant; /* cases of one name are compared with each other; the first variant is the baseline */
    int64_t argument;    /* for the hooks; unless it is 0, the name becomes NAME/ARGUMENT */
    size_t state_size;
    BenchHook setup;
    BenchHook run;   /* its BENCH_LOOP is timed, or all of it if it has none */
    BenchHook after; /* follows every iteration, so each is timed alone, with the cost of reading the clock */
    BenchHook check; /* follows the last iteration; calls bench_fail if the result is wrong */
    BenchHook teardown;
    uint64_t iterations; /* pins those of one sample */
    uint64_t batch;      /* pins those that are counted together */
    bool window;         /* `run` is called once, without warm-up, and its totals are reported */
    uint64_t reps;       /* the iterations of a window; 1 by default */
    BenchCache cache;    /* of a window: where the files named by bench_file are when it starts */
} BenchCase;

typedef enum {
    BENCH_USUAL, /* higher for a rate, lower for a level */
    BENCH_LOWER,
    BENCH_HIGHER,
} BenchBetter;

typedef struct {
    const char *name;
    const char *unit; /* a label; a rate's gets "/s" appended */
    bool rate;        /* the value is an amount for each iteration, and is reported as an amount a second */
    BenchBetter better;
} BenchMetric;

typedef struct BenchSuite BenchSuite;
typedef struct BenchEntry BenchEntry;

/* For the body of BENCH_MAIN, which must add the same cases every time. A mistake ends the program with a message. */
BenchEntry *bench_add(BenchSuite *suite, BenchCase description);
void bench_label(BenchEntry *entry, const char *key, const char *value);
void bench_metric(BenchEntry *entry, BenchMetric metric);

/* For hooks. Gives a metric of the case its value; the last one counts. */
void bench_report(BenchRun *run, const char *metric, double value);
/* For `setup`: names a file for the window's `cache`. */
void bench_file(BenchRun *run, const char *path);
/* Fails the case once the hook returns. Then only `teardown` is called, and not if it was `setup` that failed. */
void bench_fail(BenchRun *run, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Fails the case and leaves the hook, unless the condition holds. */
#define BENCH_CHECK(run, condition)                                                                                    \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            bench_fail(run, "%s:%d: %s", __FILE__, __LINE__, #condition);                                              \
            return;                                                                                                    \
        }                                                                                                              \
    } while (0)

/* The compiler must compute the value, and write whatever it points to. */
#define BENCH_KEEP(value) __asm__ __volatile__("" : : "r,m"(value) : "memory")
/* The compiler must compute this number or pointer variable, and then forget what it holds. */
#define BENCH_HIDE(variable) __asm__ __volatile__("" : "+r"(variable))
/* The compiler must finish all writes to memory that others could see, and read such memory anew. */
#define BENCH_CLOBBER() __asm__ __volatile__("" : : : "memory")

/* The count is hidden, so that every compiler keeps one turn of the loop for each iteration. */
static inline __attribute__((always_inline)) uint64_t bench_count_down(uint64_t left)
{
    BENCH_HIDE(left);
    return left - 1;
}

uint64_t bench_loop_begin(BenchRun *run);
void bench_loop_end(BenchRun *run);

/* Starts the clock and the counters, repeats its body, and stops them. A call of `run` that leaves it early, or enters
 * it twice, fails the case. */
#define BENCH_LOOP(run)                                                                                                \
    for (uint64_t bench_left = bench_loop_begin(run); bench_left != 0 || (bench_loop_end(run), false);                 \
         bench_left = bench_count_down(bench_left))

/* The rest serves BENCH_MAIN. It is compiled with the user's flags, and so can say what they were. */
typedef struct {
    void (*define)(BenchSuite *suite);
    BenchHook empty_loop;
    const char *compiler;
    const char *flags;
    bool optimized, ndebug;
} BenchProgram;

int bench_main(const BenchProgram *program, int argc, char **argv);

#ifdef __clang__
#define BENCH_COMPILER __VERSION__
#else
#define BENCH_COMPILER "GCC " __VERSION__
#endif
/* No compiler tells a program its flags. A build can: -DBENCH_FLAGS='"-O2 -march=native"'. */
#ifndef BENCH_FLAGS
#define BENCH_FLAGS NULL
#endif
#ifdef __OPTIMIZE__
#define BENCH_OPTIMIZED true
#else
#define BENCH_OPTIMIZED false
#endif
#ifdef NDEBUG
#define BENCH_NDEBUG true
#else
#define BENCH_NDEBUG false
#endif

/* Defines main. The block that follows adds the cases to `suite`. */
#define BENCH_MAIN(suite)                                                                                              \
    static void bench_define(BenchSuite *suite);                                                                       \
    static __attribute__((aligned(64))) void bench_empty_loop(BenchRun *run)                                           \
    {                                                                                                                  \
        BENCH_LOOP (run) {                                                                                             \
        }                                                                                                              \
    }                                                                                                                  \
    int main(int argc, char **argv)                                                                                    \
    {                                                                                                                  \
        static const BenchProgram program = { bench_define, bench_empty_loop, BENCH_COMPILER,                          \
                                              BENCH_FLAGS,  BENCH_OPTIMIZED,  BENCH_NDEBUG };                          \
        return bench_main(&program, argc, argv);                                                                       \
    }                                                                                                                  \
    static void bench_define(BenchSuite *suite)

#ifdef __cplusplus
}
#endif

#endif
