/* Explores the interleavings of a program that `engine cc` built. docs/interleavings.md describes the options, the
 * result and schedule files. */
#pragma once

#include "engine/manifest/field.h"

enum {
    DEFAULT_SAMPLES = 10000,
};

extern const char *const explore_strategies[];

/* The options of a search, for a field table. */
/* clang-format off */
#define EXPLORE_FIELDS \
    { "strategy", FIELD_CHOICE, "How schedules are chosen.", .fallback = "dpor", .choices = explore_strategies }, \
    { "seed", FIELD_INT, "Of the strategies that sample.", .fallback = "1" }, \
    { "limit", FIELD_INT, "The most schedules to run. Sampling runs 10,000 unless told.", .min = 1 }, \
    { "budget", FIELD_DURATION, "When to give up. By default `engine explore` does after 1m, unless it has a limit.", .min = 1 }, \
    { "keep_going", FIELD_BOOL, "Go on after a failure.", .fallback = "false" }, \
    { "allow_races", FIELD_BOOL, "Make decision points of racing accesses, not failures.", .fallback = "false" }, \
    { "preemptions", FIELD_INT, "Run only schedules with at most so many preemptions.", .max = 1e6 }, \
    { "filter", FIELD_LIST, "Preempt only before operations that match; !PATTERN excludes.", \
      .element = &(const Field){ "pattern", FIELD_TEXT } }, \
    { "depth", FIELD_INT, "Of the bugs that pct looks for.", .fallback = "3", .min = 1, .max = 64 }, \
    { "distance", FIELD_INT, "The most detours from a pinned schedule.", .fallback = "2", .min = 1, .max = 64 }, \
    { "timeouts", FIELD_CHOICE, "When sleeps and timed waits end: at any step, or last of all.", .fallback = "any", \
      .choices = (const char *const[]){ "any", "last", NULL } }, \
    { "spins", FIELD_INT, "Rounds after which a waiting loop lets others run.", .fallback = "40", .min = 2, .max = 2000 }, \
    { "max_steps", FIELD_INT, "Steps after which a run is a livelock.", .fallback = "10000000", .min = 1, .max = 1 << 24 }, \
    { "stall", FIELD_DURATION, "Processor time without a step that is a livelock.", .fallback = "5s", .min = 1 }, \
    { "backend", FIELD_CHOICE, "Fibers where they serve, or always real threads.", .fallback = "auto", \
      .choices = (const char *const[]){ "auto", "threads", NULL } }, \
    { "shrink", FIELD_BOOL, "Simplify each failing schedule.", .fallback = "true" }, \
    { "trace_steps", FIELD_INT, "The most steps that a trace shows.", .fallback = "60", .min = 1, .max = 4096 }
/* clang-format on */

typedef struct {
    const char *program;          /* a path */
    const char *const *arguments; /* after the program's name, up to NULL. NULL: those of `schedule`, or none */
    const Json *fields;           /* bound EXPLORE_FIELDS; those that are left out have their defaults. May be NULL */
    const char *schedule;         /* optional: a schedule file to replay */
    bool near;                    /* search round that schedule instead */
    const char *folder;           /* where the schedules of failures are written; made when there is one */
    int workers;                  /* the most processes at a time */
    void (*progress)(uint64_t schedules, void *data); /* optional; called a few times a second */
    void *data;
} Exploration;

extern const Document explore_document;  /* the result */
extern const Document schedule_document; /* a schedule file */

/* For Kind.check: refuses bound fields that do not go together. */
bool explore_check_fields(const Json *fields, GError **error);

/* The result. A program that fails is no error; one that cannot be explored, or does not repeat itself, is. Each
 * failure's "schedule" is `folder`/NAME, or the file that was replayed. A replay's result also has "pinned": the kind
 * of failure that the file records. The program runs in the caller's folder and environment. */
Json *explore(const Exploration *exploration, GError **error);
/* Replaces this process by `command` (a debugger's words), followed by the program, set up to replay the schedule. */
bool explore_under(const Exploration *exploration, const char *const *command, GError **error);

/* One line about a result, such as "1,874 schedules, none failing; the search is complete". */
char *explore_summary(const Json *result);
