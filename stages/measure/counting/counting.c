#include "stages/measure/counting/counting.h"

#include "stages/measure/counters/inside.h"
#include "stages/measure/counting/counter_selector.h"
#include "stages/measure/counting/counter_tracefs.h"
#include "stages/measure/counting/counting_child.h"
#include "stages/measure/counting/counting_report.h"

#include <elf.h>
#include <math.h>

static const char *const command_defaults[] = { "user",     "system",   "minflt",   "majflt", "vol-cs",
                                                "invol-cs", "rd-bytes", "wr-bytes", NULL };
static const char *const window_defaults[] = { "thread-user", "thread-system", "runq-wait",
                                               "other-wait",  "io-stall",      NULL };

typedef struct {
    const Selected *selected;
    const char *absence; /* known before any run */
    bool from_usage;
    size_t events[2]; /* in the plan; the same twice unless it is a ratio */
} Column;

struct Counting {
    GPtrArray *selection;
    Column *columns;   /* one for each Selected */
    GPtrArray *events; /* the plan's records */
    char *plan;
    /* For commands. */
    EngineCounters *counters;
    CountingReport *trial;
};

/* A counter that is judged need not be selected as well. */
static GPtrArray *select_all(const Json *fields, const char *const *defaults, GError **error)
{
    g_autoptr(GPtrArray) selection = selection_new();
    for (; defaults && *defaults; defaults++)
        selection_add(selection, *defaults, NULL);
    json_each (name, json_get(fields, "judge"))
        if (selector_is_single(name->valuestring) && !selection_add(selection, name->valuestring, error))
            return NULL;
    json_each (selector, json_get(fields, "counters"))
        if (!selection_add(selection, selector->valuestring, error))
            return NULL;
    return g_steal_pointer(&selection);
}

bool counting_check(const Json *fields, const Json *own, GError **error)
{
    g_autoptr(GPtrArray) known = selector_generic_names();
    json_each (metric, own) {
        const char *name = json_text(metric, "name");
        if (names_contain(known, name) || strchr(name, ':'))
            return fail_usage(error, "the metric name '%s' is taken: `engine list metrics` has it, or it holds a ':'",
                              name);
        g_ptr_array_add(known, (void *)name);
    }
    g_autoptr(GPtrArray) selection = select_all(fields, command_defaults, error);
    if (!selection)
        return false;
    json_each (name, json_get(fields, "judge")) {
        if (names_contain(known, name->valuestring) || selection_find(selection, name->valuestring))
            continue;
        g_autofree char *suggestion = names_suggest(known, name->valuestring);
        return fail_usage(error, "'judge' names '%s', which is no metric%s", name->valuestring, suggestion);
    }
    return true;
}

/* NAN for what wait4 does not tell. */
static double usage_value(const Counter *counter, const Usage *usage)
{
    switch (counter->source == COUNTER_TALLY ? counter->config : ENGINE_TALLIES) {
    case ENGINE_TALLY_USER:
        return (double)usage->user_ns;
    case ENGINE_TALLY_SYSTEM:
        return (double)usage->system_ns;
    case ENGINE_TALLY_MINOR_FAULTS:
        return (double)usage->minor_faults;
    case ENGINE_TALLY_MAJOR_FAULTS:
        return (double)usage->major_faults;
    case ENGINE_TALLY_VOLUNTARY_SWITCHES:
        return (double)usage->voluntary_switches;
    case ENGINE_TALLY_INVOLUNTARY_SWITCHES:
        return (double)usage->involuntary_switches;
    case ENGINE_TALLY_SWITCHES:
        return (double)(usage->voluntary_switches + usage->involuntary_switches);
    case ENGINE_TALLY_READ_BYTES:
        return (double)usage->read_bytes;
    case ENGINE_TALLY_WRITTEN_BYTES:
        return (double)usage->written_bytes;
    default:
        return NAN;
    }
}

static bool needs_calling_thread(const Counter *counter)
{
    return counter->source == COUNTER_TALLY &&
           (counter->config == ENGINE_TALLY_THREAD_USER || counter->config == ENGINE_TALLY_THREAD_SYSTEM ||
            counter->config == ENGINE_TALLY_OTHER_WAIT);
}

/* Returns its number. Columns that count the same share one event. */
static size_t plan_event(Counting *counting, const Selected *selected)
{
    g_autoptr(GString) record = g_string_new(NULL);
    if (selected->counter->source == COUNTER_TALLY) {
        g_string_printf(record, "tally %d", (int)selected->counter->config);
    } else {
        const guchar *bytes = (const guchar *)&selected->attr;
        size_t size = sizeof selected->attr;
        while (size > 0 && !bytes[size - 1])
            size--;
        g_string_printf(record, "perf %d ", selected->narrowing);
        for (size_t i = 0; i < size; i++)
            g_string_append_printf(record, "%02x", bytes[i]);
    }
    g_string_append(record, ENGINE_RECORD_END);
    guint number;
    if (g_ptr_array_find_with_equal_func(counting->events, record->str, g_str_equal, &number))
        return number;
    g_ptr_array_add(counting->events, g_strdup(record->str));
    return counting->events->len - 1;
}

static void plan_ratio(Counting *counting, Column *column)
{
    g_autoptr(GPtrArray) parts = selection_new();
    for (guint i = 0; i < G_N_ELEMENTS(column->events); i++) {
        selection_add(parts, column->selected->counter->parts[i], NULL);
        column->events[i] = plan_event(counting, parts->pdata[i]);
    }
}

static void plan_column(Counting *counting, Column *column, bool for_commands)
{
    const Selected *selected = column->selected;
    column->from_usage = for_commands && !isnan(usage_value(selected->counter, &(Usage){ 0 }));
    column->absence = for_commands && needs_calling_thread(selected->counter)
                          ? "only functions and windows have a calling thread"
                          : selected->absence;
    if (!column->from_usage && !column->absence && !selected->counter->parts[0])
        column->events[0] = column->events[1] = plan_event(counting, selected);
}

static void find_tracepoints(GPtrArray *selection)
{
    g_auto(Fd) events = -1;
    bool tried = false;
    for (guint i = 0; i < selection->len; i++) {
        Selected *selected = selection->pdata[i];
        if (!selected->tracepoint)
            continue;
        if (!tried)
            events = tracefs_open();
        tried = true;
        uint64_t id = 0;
        selected->absence = g_strdup(tracefs_id(events, selected->tracepoint, &id));
        selected->attr.config = id;
    }
}

static Counting *counting_planned(const Json *fields, const char *const *defaults, bool for_commands, GError **error)
{
    GPtrArray *selection = select_all(fields, defaults, error);
    if (!selection)
        return NULL;
    find_tracepoints(selection);
    Counting *counting = g_new(Counting, 1);
    *counting = (Counting){ selection, g_new0(Column, selection->len), g_ptr_array_new_with_free_func(g_free) };
    /* A ratio's events go first, so that they share a pass. */
    for (guint i = 0; i < selection->len; i++) {
        counting->columns[i].selected = selection->pdata[i];
        if (counting->columns[i].selected->counter->parts[0])
            plan_ratio(counting, &counting->columns[i]);
    }
    for (guint i = 0; i < selection->len; i++)
        plan_column(counting, &counting->columns[i], for_commands);
    g_autofree char *records = names_join(counting->events, "");
    counting->plan =
        g_strconcat(json_bool(fields, "counter_estimates") ? "estimates" ENGINE_RECORD_END : "", records, NULL);
    return counting;
}

Counting *counting_new_in_process(const Json *fields, bool windows, GError **error)
{
    return counting_planned(fields, windows ? window_defaults : NULL, false, error);
}

Counting *counting_new(const Json *fields, GError **error)
{
    g_autoptr(Counting) counting = counting_planned(fields, command_defaults, true, error);
    if (!counting)
        return NULL;
    counting->counters = engine_counters_new_on(&engine_real_kernel, counting->plan, true);
    g_autofree char *trial = counting->counters ? engine_counters_report(counting->counters) : NULL;
    if (!trial)
        g_error("out of memory");
    counting->trial = counting_report_parse(trial, counting->events->len, error);
    return counting->trial ? g_steal_pointer(&counting) : NULL;
}

void counting_free(Counting *counting)
{
    g_clear_pointer(&counting->trial, counting_report_free);
    engine_counters_free(counting->counters);
    g_free(counting->plan);
    g_ptr_array_unref(counting->events);
    g_free(counting->columns);
    g_ptr_array_unref(counting->selection);
    g_free(counting);
}

void counting_add_metrics(const Counting *counting, Json *metrics)
{
    for (guint i = 0; i < counting->selection->len; i++) {
        const Column *column = &counting->columns[i];
        Metric metric = counter_metric(column->selected->counter, column->selected->name);
        metric.counted = !column->from_usage;
        metric_add(metrics, &metric);
    }
}

const char *counting_plan(const Counting *counting)
{
    return counting->plan;
}

size_t counting_passes(const Counting *counting)
{
    return engine_counters_passes(counting->counters);
}

static const char *why_absent(const Column *column, const CountingReport *report, bool is_whole)
{
    const ReportedEvent *first = &report->events[column->events[0]], *second = &report->events[column->events[1]];
    if (column->absence)
        return column->absence;
    if (first->absence || second->absence)
        return first->absence ? first->absence : second->absence;
    if (!first->has_total && !second->has_total)
        return is_whole ? "its pass did not run" : NULL;
    if (first->has_total != second->has_total || first->pass != second->pass)
        return "this host cannot count its two parts together";
    return first != second && second->total == 0 ? "what it is divided by was 0" : NULL;
}

static void take_column(const Column *column, const CountingReport *report, int64_t iterations, bool is_whole,
                        Sample *sample)
{
    const ReportedEvent *first = &report->events[column->events[0]], *second = &report->events[column->events[1]];
    const char *name = column->selected->name, *absence = why_absent(column, report, is_whole);
    if (absence)
        sample_set_absent(sample, name, absence);
    if (absence || !first->has_total)
        return;
    double value = first->total / (first == second ? (double)iterations : second->total);
    if (column->selected->counter->source == COUNTER_SHORTFALL)
        value = 100 * fmax(0, 1 - value);
    (first->estimated || second->estimated ? sample_set_estimate : sample_set)(sample, name, value);
}

/* The stamp is only for exact counters, as the others' cost differs every time. */
static void disclose_costs(const Counting *counting, const CountingReport *report, Sample *sample)
{
    g_autoptr(GString) costs = g_string_new(NULL);
    for (guint i = 0; i < counting->selection->len; i++) {
        const Selected *selected = counting->columns[i].selected;
        const ReportedEvent *event = &report->events[counting->columns[i].events[0]];
        if (!json_has(sample->values, selected->name) || selected->counter->parts[0] || event->cost < 1)
            continue;
        g_autofree char *note = g_strdup_printf(
            "Reading the counters may account for over a tenth of '%s'; that is not subtracted.", selected->name);
        if (event->brackets > 1 && event->total > 0 && 10 * event->cost * (double)event->brackets > event->total)
            sample_note(sample, note);
        double step = pow(10, fmax(0, floor(log10(event->cost)) - 1));
        if (text_is(selected->counter->stability, "exact"))
            g_string_append_printf(costs, "%s%s %.0f", costs->len ? ", " : "", selected->name,
                                   round(event->cost / step) * step);
    }
    if (costs->len)
        sample_stamp(sample, "bracket_cost", costs->str);
}

static void take_stamps(const CountingReport *report, Sample *sample)
{
    json_each (stamp, report->stamps) {
        const char *earlier = json_text(sample->stamps, stamp->string);
        /* Over several passes the weakest holds. */
        if (!text_is(earlier, "partial") && !text_is(earlier, "user"))
            sample_stamp(sample, stamp->string, stamp->valuestring);
    }
    if (text_is(json_text(report->stamps, "coverage"), "partial"))
        sample_note(sample, "The counts are partial: a process or thread ran that they do not wholly cover.");
}

static void take_columns(const Counting *counting, const CountingReport *report, int64_t iterations, bool is_whole,
                         Sample *sample)
{
    for (guint i = 0; i < counting->selection->len; i++)
        if (!counting->columns[i].from_usage)
            take_column(&counting->columns[i], report, iterations, is_whole, sample);
    take_stamps(report, sample);
}

void counting_take_usage(const Counting *counting, const Usage *timed, Sample *sample)
{
    for (guint i = 0; i < counting->selection->len; i++) {
        const Selected *selected = counting->columns[i].selected;
        if (counting->columns[i].from_usage)
            sample_set(sample, selected->name, usage_value(selected->counter, timed));
    }
    take_columns(counting, counting->trial, 1, false, sample);
}

static bool is_32_bit_on_64(const char *program)
{
    unsigned char header[EI_NIDENT] = { 0 };
    g_auto(Fd) file = open(program, O_RDONLY | O_CLOEXEC);
    return sizeof(void *) == 8 && file >= 0 && read(file, header, sizeof header) > 0 &&
           memcmp(header, ELFMAG, SELFMAG) == 0 && header[EI_CLASS] == ELFCLASS32;
}

/* Their tracepoints pass over the calls of such a program, and would read 0. */
static void withdraw_named_calls(const Counting *counting, const char *program, Sample *sample)
{
    for (guint i = 0; i < counting->selection->len; i++) {
        const Selected *selected = counting->columns[i].selected;
        if (selected->counter == &counter_of_syscall && json_number(sample->values, selected->name) == 0 &&
            is_32_bit_on_64(program))
            sample_set_absent(sample, selected->name, "the kernel does not trace a 32-bit program's calls by name");
    }
}

bool counting_run(Counting *counting, size_t pass, const Launch *launch, const cpu_set_t *cpus, Sample *sample,
                  Usage *out_usage, GError **error)
{
    g_autofree char *text = counting_child_run(counting->counters, pass, launch, cpus, out_usage, error);
    g_autoptr(CountingReport) report = text ? counting_report_parse(text, counting->events->len, error) : NULL;
    if (!report)
        return false;
    take_columns(counting, report, 1, false, sample);
    withdraw_named_calls(counting, launch->program, sample);
    return true;
}

bool counting_take_report(const Counting *counting, const char *text, int64_t iterations, Sample *sample,
                          GError **error)
{
    g_autoptr(CountingReport) report = counting_report_parse(text, counting->events->len, error);
    if (!report)
        return false;
    take_columns(counting, report, iterations, true, sample);
    disclose_costs(counting, report, sample);
    return true;
}
