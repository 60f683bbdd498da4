#include "engine/base/clock.h"
#include "stages/measure/counters/group.h"
#include "stages/measure/counters/inside.h"
#include "stages/measure/counters/schedule.h"
#include "stages/measure/counters/tally.h"
#include "stages/measure/counters/witness.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define EVERY_PASS SIZE_MAX

/* From best to worst. */
typedef enum {
    COVERAGE_NONE,
    COVERAGE_TREE,
    COVERAGE_THREAD,
    COVERAGE_PARTIAL,
} Coverage;

typedef struct {
    Coverage coverage;
    const char *bracket;
    bool pinned;
} Stamps;

struct EngineCounters {
    const EngineKernel *kernel;
    bool for_children, estimates;
    Event events[ENGINE_MAX_EVENTS];
    size_t count, passes;
    Stamps stamps;

    /* Of the open pass. */
    Group *groups[ENGINE_MAX_EVENTS]; /* in the order of their layers */
    Layer group_layers[ENGINE_MAX_EVENTS];
    size_t group_count;
    Tallies tallies;
    bool tallying, pinned, is_window;
    cpu_set_t former_cpus;
    Witness witness;
    int64_t child_wait_ns, window_ns;
    uint64_t brackets;
};

/* Where a processor has two types of core, an event counts on only one of them. */
static void pin_to_one_core_type(EngineCounters *counters)
{
    cpu_set_t cores;
    if (!counters->kernel->performance_cores(counters->kernel->data, &cores) ||
        sched_getaffinity(0, sizeof counters->former_cpus, &counters->former_cpus) < 0)
        return;
    CPU_AND(&cores, &cores, &counters->former_cpus);
    counters->pinned = sched_setaffinity(0, sizeof cores, &cores) == 0;
}

static void unpin(EngineCounters *counters)
{
    if (counters->pinned)
        sched_setaffinity(0, sizeof counters->former_cpus, &counters->former_cpus);
    counters->pinned = false;
}

EngineCounters *engine_counters_new_on(const EngineKernel *kernel, const char *plan, bool for_children)
{
    EngineCounters *counters = calloc(1, sizeof *counters);
    if (!counters || !engine_plan_parse(plan, counters->events, &counters->count, &counters->estimates)) {
        free(counters);
        return NULL;
    }
    counters->kernel = kernel;
    counters->for_children = for_children;
    pin_to_one_core_type(counters);
    counters->passes = engine_schedule(kernel, counters->events, counters->count, counters->estimates, !for_children);
    unpin(counters);
    return counters;
}

EngineCounters *engine_counters_new(const char *plan)
{
    return engine_counters_new_on(&engine_real_kernel, plan, false);
}

void engine_counters_free(EngineCounters *counters)
{
    free(counters);
}

size_t engine_counters_passes(const EngineCounters *counters)
{
    return counters->passes;
}

static void cover(EngineCounters *counters, Coverage coverage)
{
    if (coverage > counters->stamps.coverage)
        counters->stamps.coverage = coverage;
}

static void add_group(EngineCounters *counters, Layer layer, size_t pass)
{
    Group *group = NULL;
    for (Event *event = counters->events; event < counters->events + counters->count; event++) {
        if (event->is_tally || event->dropped || event->layer != layer || event->pass != pass)
            continue;
        if (!group && !(group = calloc(1, sizeof *group))) {
            event_set_absent(event, "there was no memory to count it", 0);
            continue;
        }
        group->kernel = counters->kernel;
        group->events[group->count++] = event;
    }
    if (!group)
        return;
    counters->group_layers[counters->group_count] = layer;
    counters->groups[counters->group_count++] = group;
}

/* A window has every pass at once. The kernel shares out the hardware counters, so without estimates it gets only the
 * events that fit together. */
static void add_groups(EngineCounters *counters, size_t wanted)
{
    for (Layer layer = 0; layer < LAYERS; layer++)
        for (size_t pass = 0; pass < counters->passes; pass++) {
            bool crowds = pass > 0 && (layer == LAYER_RAW || layer == LAYER_HARDWARE) && !counters->estimates;
            if (pass == wanted || (wanted == EVERY_PASS && !crowds))
                add_group(counters, layer, pass);
        }
}

/* Calls `visit` for each other thread of this process. False if one call did, or the threads cannot be listed. */
static bool each_other_thread(EngineCounters *counters, bool (*visit)(EngineCounters *counters, pid_t thread))
{
    DIR *folder = opendir("/proc/self/task");
    if (!folder)
        return false;
    bool fine = true;
    for (struct dirent *entry; (entry = readdir(folder));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        if (thread > 0 && thread != gettid())
            fine &= visit(counters, thread);
    }
    closedir(folder);
    return fine;
}

static bool refuse_thread(EngineCounters *counters, pid_t thread)
{
    return false;
}

static bool attach_thread(EngineCounters *counters, pid_t thread)
{
    bool fine = true;
    for (size_t i = 0; i < counters->group_count; i++)
        fine &= engine_group_attach(counters->groups[i], thread);
    return fine;
}

static bool has_children(void)
{
    siginfo_t child;
    return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

static void open_group(EngineCounters *counters, Group *group, Bracket bracket)
{
    static const char *const names[] = {
        [BRACKET_IOCTL] = "ioctl", [BRACKET_READ] = "read", [BRACKET_RDPMC] = "rdpmc", [BRACKET_EXEC] = "exec"
    };
    bool scarce = event_is_scarce(group->events[0]);
    if (scarce && !counters->pinned)
        pin_to_one_core_type(counters);
    counters->stamps.pinned |= counters->pinned;
    if (bracket == BRACKET_READ && scarce && !counters->estimates && each_other_thread(counters, refuse_thread))
        engine_group_open_cheapest(group);
    else
        engine_group_open(group, bracket);
    if (!group->count)
        return;
    cover(counters, group->bracket == BRACKET_RDPMC ? COVERAGE_THREAD : COVERAGE_TREE);
    /* The hardware events' bracket says most about the row. */
    if (scarce || !counters->stamps.bracket)
        counters->stamps.bracket = names[group->bracket];
}

static bool has_tallies(const EngineCounters *counters, size_t pass)
{
    for (const Event *event = counters->events; event < counters->events + counters->count; event++)
        if (event->is_tally && (event->pass == pass || pass == EVERY_PASS))
            return true;
    return false;
}

/* The first bracket also faults in the code that the others use; the second shows what one costs. */
static void rehearse(EngineCounters *counters)
{
    for (int round = 0; round < 2; round++) {
        engine_counters_start(counters);
        engine_counters_stop(counters);
        engine_tallies_take_costs(&counters->tallies, counters->events, counters->tallying ? counters->count : 0);
        for (size_t i = 0; i < counters->group_count; i++) {
            Group *group = counters->groups[i];
            const Reading *reading = engine_group_take(group);
            for (size_t member = 0; member < group->count; member++)
                group->events[member]->cost = reading ? reading->values[member] : 0;
        }
    }
    counters->brackets = 0;
}

static void open_pass(EngineCounters *counters, size_t pass, Bracket bracket)
{
    add_groups(counters, pass);
    for (size_t i = 0; i < counters->group_count; i++)
        open_group(counters, counters->groups[i], bracket);
    counters->tallying = has_tallies(counters, pass);
    if (counters->tallying)
        cover(counters, COVERAGE_TREE);
    if (counters->stamps.coverage && (!each_other_thread(counters, attach_thread) || has_children()))
        cover(counters, COVERAGE_PARTIAL);
    engine_tallies_open(&counters->tallies, counters->events, counters->tallying ? counters->count : 0);
    counters->is_window = pass == EVERY_PASS;
    counters->tallies.reads[LAYER_CLOCK] = counters->tallying && !counters->is_window;
    for (size_t i = 0; i < counters->group_count; i++)
        engine_group_arm(counters->groups[i]);
    if (!counters->for_children)
        rehearse(counters);
    else if (counters->group_count > 0)
        engine_witness_open(&counters->witness, counters->kernel);
}

void engine_counters_open(EngineCounters *counters, size_t pass, EngineCountMode mode)
{
    Bracket own = mode == ENGINE_COUNT_CALLS ? BRACKET_READ : BRACKET_IOCTL;
    open_pass(counters, pass, counters->for_children ? BRACKET_EXEC : own);
}

void engine_counters_start(EngineCounters *counters)
{
    size_t next = 0;
    for (Layer layer = 0; layer < LAYERS; layer++) {
        engine_tallies_read(&counters->tallies, layer, -1);
        for (; next < counters->group_count && counters->group_layers[next] == layer; next++)
            engine_group_start(counters->groups[next]);
    }
    if (counters->is_window)
        counters->window_ns = -monotonic_ns();
}

void engine_counters_stop(EngineCounters *counters)
{
    if (counters->is_window)
        counters->window_ns += monotonic_ns();
    size_t left = counters->group_count;
    for (Layer layer = LAYERS; layer-- > 0;) {
        for (; left > 0 && counters->group_layers[left - 1] == layer; left--)
            engine_group_stop(counters->groups[left - 1]);
        engine_tallies_read(&counters->tallies, layer, 1);
    }
    counters->brackets++;
}

void engine_counters_child_ended(EngineCounters *counters, pid_t child)
{
    counters->child_wait_ns = engine_tallies_child_wait(&counters->tallies, child);
}

static void hear_witness(EngineCounters *counters)
{
    Witnessed witnessed = engine_witness_close(&counters->witness);
    if (witnessed == WITNESSED_LITTLE)
        cover(counters, COVERAGE_PARTIAL);
    for (size_t i = 0; witnessed == WITNESSED_NOTHING && i < counters->group_count; i++)
        for (size_t member = 0; member < counters->groups[i]->count; member++)
            event_set_absent(counters->groups[i]->events[member],
                             "the kernel counts nothing in a program that gains privileges or cannot be read", 0);
}

void engine_counters_close(EngineCounters *counters)
{
    for (size_t i = 0; i < counters->group_count; i++)
        engine_group_judge(counters->groups[i], counters->estimates);
    if (counters->for_children && counters->group_count > 0)
        hear_witness(counters);
    /* A command's descendant may go on counting, and a child's tallies arrive only when it is reaped. */
    if (counters->stamps.coverage && (counters->for_children || counters->tallying) && has_children())
        cover(counters, COVERAGE_PARTIAL);
    for (size_t i = 0; i < counters->group_count; i++) {
        engine_group_close(counters->groups[i]);
        free(counters->groups[i]);
    }
    counters->group_count = 0;
    if (counters->for_children)
        engine_tallies_set_wait(&counters->tallies, counters->child_wait_ns);
    engine_tallies_close(&counters->tallies, counters->events, counters->tallying ? counters->count : 0);
    for (Event *event = counters->events; event < counters->events + counters->count; event++)
        if (event->outcome != OUTCOME_NONE && !event->brackets)
            event->brackets = counters->brackets;
    unpin(counters);
}

void engine_counters_window_begin(EngineCounters *counters)
{
    open_pass(counters, EVERY_PASS, BRACKET_IOCTL);
    engine_counters_start(counters);
}

void engine_counters_window_restart(EngineCounters *counters)
{
    engine_counters_stop(counters);
    rehearse(counters);
    engine_counters_start(counters);
}

int64_t engine_counters_window_end(EngineCounters *counters)
{
    engine_counters_stop(counters);
    engine_tallies_set_wall(&counters->tallies, counters->window_ns);
    engine_counters_close(counters);
    for (Event *event = counters->events; event < counters->events + counters->count; event++)
        if (event->outcome == OUTCOME_NONE)
            event_set_absent(event,
                             "a window runs once, and the events before it took all counters (counter_estimates "
                             "shares them)",
                             0);
    return counters->window_ns;
}

static void report_event(FILE *out, size_t number, const Event *event)
{
    if (event->outcome == OUTCOME_ABSENT) {
        const char *cause = event->cause ? strerrordesc_np(event->cause) : NULL;
        fprintf(out, "absent %zu %s%s%s" ENGINE_RECORD_END, number, event->reason, cause ? ": " : "",
                cause ? cause : "");
    } else if (event->outcome != OUTCOME_NONE) {
        fprintf(out, "%s %zu %zu %" PRIu64 ENGINE_RECORD_END, event->outcome == OUTCOME_VALUE ? "value" : "estimate",
                number, event->pass, event->total);
        if (event->cost)
            fprintf(out, "cost %zu %" PRIu64 " %" PRIu64 ENGINE_RECORD_END, number, event->brackets, event->cost);
    }
}

static void report_stamp(FILE *out, const char *key, const char *value)
{
    if (value)
        fprintf(out, "stamp %s %s" ENGINE_RECORD_END, key, value);
}

/* Of the events whose selectors did not choose one. */
static const char *scope_of(const EngineCounters *counters)
{
    const char *scope = NULL;
    for (const Event *event = counters->events; event < counters->events + counters->count; event++) {
        if (event->narrowing != ENGINE_NARROW_LABELLED || event->outcome == OUTCOME_NONE ||
            event->outcome == OUTCOME_ABSENT)
            continue;
        if (event->narrowed)
            return "user";
        scope = "user+kernel";
    }
    return scope;
}

char *engine_counters_report(EngineCounters *counters)
{
    static const char *const coverages[] = { NULL, "tree", "thread", "partial" };
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    report_stamp(out, "scope", scope_of(counters));
    report_stamp(out, "coverage", coverages[counters->stamps.coverage]);
    report_stamp(out, "bracket", counters->stamps.bracket);
    report_stamp(out, "core_type", counters->stamps.pinned ? "performance" : NULL);
    counters->stamps = (Stamps){ 0 };
    for (size_t i = 0; i < counters->count; i++) {
        Event *event = &counters->events[i];
        report_event(out, i, event);
        event->outcome = event->dropped ? OUTCOME_ABSENT : OUTCOME_NONE;
        event->brackets = 0;
    }
    if (fclose(out) == 0)
        return text;
    free(text);
    return NULL;
}
