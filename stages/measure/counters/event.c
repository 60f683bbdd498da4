#include "stages/measure/counters/event.h"

#include "stages/measure/counters/tally.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool skip(const char **text, const char *word)
{
    bool found = strncmp(*text, word, strlen(word)) == 0;
    *text += found ? strlen(word) : 0;
    return found;
}

static bool parse_below(const char **text, unsigned long limit, unsigned long *out_number)
{
    const char *start = *text;
    *out_number = strtoul(start, (char **)text, 10);
    return *text != start && *out_number < limit;
}

static Layer layer_of(const struct perf_event_attr *attr)
{
    switch (attr->type) {
    case PERF_TYPE_TRACEPOINT:
        return LAYER_TRACE;
    case PERF_TYPE_SOFTWARE:
        return LAYER_SOFTWARE;
    case PERF_TYPE_HARDWARE:
    case PERF_TYPE_HW_CACHE:
        return LAYER_HARDWARE;
    default:
        return LAYER_RAW;
    }
}

static bool parse_perf(const char **text, Event *event)
{
    unsigned long narrowing;
    if (!parse_below(text, ENGINE_NARROW_FREELY + 1, &narrowing) || !skip(text, " "))
        return false;
    size_t digits = strspn(*text, "0123456789abcdef");
    if (digits % 2 || digits / 2 > sizeof event->attr)
        return false;
    for (size_t i = 0; i < digits / 2; i++, *text += 2)
        ((unsigned char *)&event->attr)[i] = (unsigned char)strtoul((char[]){ (*text)[0], (*text)[1], 0 }, NULL, 16);
    event->narrowing = (EngineNarrowing)narrowing;
    event->layer = layer_of(&event->attr);
    return true;
}

static bool parse_event(const char **text, Event *event)
{
    if (skip(text, "perf "))
        return parse_perf(text, event);
    unsigned long tally;
    if (!skip(text, "tally ") || !parse_below(text, ENGINE_TALLIES, &tally))
        return false;
    *event = (Event){ .layer = engine_tally_layer((EngineTally)tally), .is_tally = true, .tally = (EngineTally)tally };
    return true;
}

bool engine_plan_parse(const char *plan, Event *events, size_t *out_count, bool *out_estimates)
{
    *out_estimates = skip(&plan, "estimates" ENGINE_RECORD_END);
    for (*out_count = 0; *plan; ++*out_count)
        if (*out_count == ENGINE_MAX_EVENTS || !parse_event(&plan, &events[*out_count]) ||
            !skip(&plan, ENGINE_RECORD_END))
            return false;
    return true;
}

int engine_event_open(Event *event, const EngineKernel *kernel, pid_t task, int leader, Reach reach)
{
    struct perf_event_attr attr = event->attr;
    attr.size = sizeof attr;
    attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.disabled = leader < 0;
    attr.inherit = reach != REACH_THREAD;
    attr.enable_on_exec = reach == REACH_EXEC && leader < 0;
    /* Only the first task may narrow it, or the others would have counted more. */
    int fd = kernel->open(kernel->data, &attr, task, leader);
    if (fd >= 0 || errno != EACCES || attr.exclude_kernel || task != 0)
        return fd;

    /* Permission is checked first, so this refusal hides whether the event exists at all. */
    attr.exclude_kernel = attr.exclude_hv = true;
    fd = kernel->open(kernel->data, &attr, task, leader);
    if (fd >= 0 && event->narrowing == ENGINE_NARROW_NEVER) {
        kernel->close(kernel->data, fd);
        errno = EACCES;
        return -1;
    }
    if (fd >= 0) {
        event->attr.exclude_kernel = event->attr.exclude_hv = true;
        event->narrowed = true;
    }
    return fd;
}

static const char *explain(const Event *event, int cause)
{
    switch (cause) {
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
        return event_is_scarce(event) ? "this host has no hardware counter for it" : "this kernel does not have it";
    case EACCES:
        return "counting it needs root, CAP_PERFMON or a lower kernel.perf_event_paranoid";
    case EPERM:
        return "a security policy, such as a container's, forbids perf events";
    case ENOSYS:
        return "this kernel or container has no perf events";
    case EBUSY:
    case ENOSPC:
        return "all counters that could count it are taken";
    case EMFILE:
    case ENFILE:
        return "the limit on open files leaves no room for it";
    default:
        return NULL;
    }
}

void engine_event_refused(Event *event, int cause)
{
    const char *reason = explain(event, cause);
    event_set_absent(event, reason ? reason : "the kernel refused it", reason ? 0 : cause);
}
