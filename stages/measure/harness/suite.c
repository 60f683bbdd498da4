#include "stages/measure/harness/suite.h"

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_CASES = 10000,
    MAX_TEXT_BYTES = 1000,
};

void bench_refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    fflush(NULL);
    _Exit(EXIT_MISTAKE);
}

void *bench_resize(void *block, size_t size)
{
    void *resized = realloc(block, size);
    if (!resized)
        bench_refuse("out of memory");
    return resized;
}

char *bench_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        bench_refuse("out of memory");
    return text;
}

static const char *checked(const char *text, const char *what, const char *title)
{
    if (!text || !*text)
        bench_refuse("%s: the %s is missing", title, what);
    for (const char *next = text; *next; next++)
        if ((unsigned char)*next < ' ' || *next == '\x7f' || next - text >= MAX_TEXT_BYTES)
            bench_refuse("%s: the %s must have at most %d bytes, and no control character", title, what,
                         MAX_TEXT_BYTES);
    return text;
}

static const char *copy(const char *text, const char *what, const char *title)
{
    return bench_format("%s", checked(text, what, title));
}

static const char *find_mistake(const BenchCase *description)
{
    if (!description->run)
        return "the hook 'run' is missing";
    if (description->window && (description->after || description->iterations || description->batch))
        return "a window runs once, so it takes no 'after', 'iterations' or 'batch'; 'reps' repeats its body";
    if (!description->window && (description->reps || description->cache != BENCH_STEADY))
        return "'reps' and 'cache' need 'window'";
    if (description->after && (description->iterations > 1 || description->batch > 1))
        return "with 'after' each call is timed alone, so 'iterations' and 'batch' cannot be above 1";
    return NULL;
}

static int compare_titles(const void *a, const void *b)
{
    return strcmp(a, b);
}

BenchEntry *bench_add(BenchSuite *suite, BenchCase description)
{
    if (++suite->count > MAX_CASES)
        bench_refuse("more cases than the limit of %d", MAX_CASES);
    const char *name = checked(description.name, "name", "bench_add");
    name = description.argument ? bench_format("%s/%" PRId64, name, description.argument) : bench_format("%s", name);
    description.name = name;
    description.variant = description.variant ? copy(description.variant, "variant", name) : NULL;
    const char *title =
        description.variant ? bench_format("%s/%s", name, description.variant) : bench_format("%s", name);
    if (find_mistake(&description))
        bench_refuse("%s: %s", title, find_mistake(&description));
    const char *const *known = tsearch(title, &suite->titles, compare_titles);
    if (known && *known != title)
        bench_refuse("%s: the case is added twice", title);

    BenchEntry *entry = bench_resize(NULL, sizeof *entry);
    *entry = (BenchEntry){ description, title };
    *(suite->last ? &suite->last->next : &suite->first) = entry;
    return suite->last = entry;
}

void bench_label(BenchEntry *entry, const char *key, const char *value)
{
    Label label = { copy(key, "label's key", entry->title), copy(value, "label's value", entry->title) };
    for (size_t i = 0; i < entry->label_count; i++)
        if (strcmp(entry->labels[i].key, key) == 0)
            bench_refuse("%s: the label '%s' is given twice", entry->title, key);
    if (entry->label_count == MAX_LABELS)
        bench_refuse("%s: more labels than the limit of %d", entry->title, MAX_LABELS);
    entry->labels = bench_resize(entry->labels, (entry->label_count + 1) * sizeof label);
    entry->labels[entry->label_count++] = label;
}

void bench_metric(BenchEntry *entry, BenchMetric metric)
{
    metric.name = copy(metric.name, "metric's name", entry->title);
    metric.unit = bench_format("%s%s", checked(metric.unit, "metric's unit", entry->title), metric.rate ? "/s" : "");
    if (metric.better == BENCH_USUAL)
        metric.better = metric.rate ? BENCH_HIGHER : BENCH_LOWER;
    for (size_t i = 0; i < entry->metric_count; i++)
        if (strcmp(entry->metrics[i].name, metric.name) == 0)
            bench_refuse("%s: the metric '%s' is given twice", entry->title, metric.name);
    if (entry->metric_count == MAX_METRICS)
        bench_refuse("%s: more metrics than the limit of %d", entry->title, MAX_METRICS);
    entry->metrics = bench_resize(entry->metrics, (entry->metric_count + 1) * sizeof metric);
    entry->metrics[entry->metric_count++] = metric;
}

static void free_text(const char *text)
{
    free((void *)text);
}

void bench_clear_suite(BenchSuite *suite)
{
    tdestroy(suite->titles, free);
    for (BenchEntry *entry = suite->first, *next; entry; entry = next) {
        next = entry->next;
        for (size_t i = 0; i < entry->label_count; i++) {
            free_text(entry->labels[i].key);
            free_text(entry->labels[i].value);
        }
        for (size_t i = 0; i < entry->metric_count; i++) {
            free_text(entry->metrics[i].name);
            free_text(entry->metrics[i].unit);
        }
        free_text(entry->description.name);
        free_text(entry->description.variant);
        free(entry->labels);
        free(entry->metrics);
        free(entry);
    }
}

/* A macro would tell only of one source file, and GCC has none for undefined behaviour. */
extern void address_runtime(void) __asm__("__asan_init") __attribute__((weak));
extern void thread_runtime(void) __asm__("__tsan_init") __attribute__((weak));
extern void memory_runtime(void) __asm__("__msan_init") __attribute__((weak));
extern void undefined_runtime(void) __asm__("__ubsan_handle_add_overflow") __attribute__((weak));

Sanitizers bench_sanitizers(void)
{
    const char *all[] = { address_runtime ? "address" : NULL, thread_runtime ? "thread" : NULL,
                          memory_runtime ? "memory" : NULL, undefined_runtime ? "undefined" : NULL };
    Sanitizers found = { 0 };
    for (size_t i = 0, count = 0; i < sizeof all / sizeof *all; i++)
        if (all[i])
            found.names[count++] = all[i];
    return found;
}
