/* The texts that go into and out of the counter engine. Each is a run of records that end with '|'.
 *
 * A plan. Its events are numbered from 0 in this order:
 *     estimates             keep what had to be scaled
 *     perf NARROWING HEX    a perf_event_attr as it lies in memory, without its trailing zeros
 *     tally NUMBER          an EngineTally
 *
 * A report:
 *     value EVENT PASS TOTAL
 *     estimate EVENT PASS TOTAL
 *     absent EVENT REASON
 *     cost EVENT BRACKETS AMOUNT    what each of them counts when it is empty; it is not subtracted
 *     stamp KEY VALUE */
#pragma once

#define ENGINE_RECORD_END "|"

enum {
    ENGINE_MAX_EVENTS = 128,
};

/* What to do where the kernel's share of an event may not be counted. */
typedef enum {
    ENGINE_NARROW_NEVER,    /* the rest would be a false 0, or not what was asked for */
    ENGINE_NARROW_LABELLED, /* count user mode only, and say so */
    ENGINE_NARROW_FREELY,   /* the kernel counts the same either way */
} EngineNarrowing;

/* What the kernel adds up anyway. Times are in nanoseconds. */
typedef enum {
    ENGINE_TALLY_IO_STALL,
    ENGINE_TALLY_MEMORY_STALL,
    ENGINE_TALLY_CPU_STALL,
    ENGINE_TALLY_WALL,
    ENGINE_TALLY_USER,
    ENGINE_TALLY_SYSTEM,
    ENGINE_TALLY_MINOR_FAULTS,
    ENGINE_TALLY_MAJOR_FAULTS,
    ENGINE_TALLY_VOLUNTARY_SWITCHES,
    ENGINE_TALLY_INVOLUNTARY_SWITCHES,
    ENGINE_TALLY_SWITCHES,
    ENGINE_TALLY_THREAD_USER,
    ENGINE_TALLY_THREAD_SYSTEM,
    ENGINE_TALLY_QUEUE_WAIT,
    ENGINE_TALLY_OTHER_WAIT,
    ENGINE_TALLY_READ_CHARS,
    ENGINE_TALLY_WRITTEN_CHARS,
    ENGINE_TALLY_READ_CALLS,
    ENGINE_TALLY_WRITE_CALLS,
    ENGINE_TALLY_READ_BYTES,
    ENGINE_TALLY_WRITTEN_BYTES,
    ENGINE_TALLIES,
} EngineTally;
