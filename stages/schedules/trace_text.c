#include "stages/schedules/trace_text.h"

#include "stages/schedules/schedule_file.h"
#include "stages/schedules/symbols.h"

#include <inttypes.h>
#include <sys/syscall.h>

enum {
    SHOWN_CALLERS = 4,
    SOLO_STEPS = 2,
    LONGEST_ROUND = 8,
    WIDEST_ACTION = 70,
    FIRST_ADDRESS = 4096, /* objects below it stand for no memory */
};

typedef struct {
    const Trace *trace;
    Symbols *symbols;
    GPtrArray *thread_names;
    GHashTable *object_names;
    int unnamed_objects;
    GString *text;
} Writer;

static const char *text_of(const Writer *writer, TextId id)
{
    return id && id < TEXT_POOL_BYTES ? writer->trace->texts + id : NULL;
}

static char *plain_thread_name(Writer *writer, uint32_t id)
{
    const TraceThread *thread = &writer->trace->threads[id];
    if (thread->name || id == 0)
        return g_strdup(thread->name ? text_of(writer, thread->name) : "main");
    char *function = symbols_name(writer->symbols, thread->start);
    return function ? function : g_strdup("thread");
}

/* A name that several threads have gets the thread's number. */
static void name_threads(Writer *writer)
{
    g_autoptr(GPtrArray) plain = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t id = 0; id < writer->trace->thread_count; id++)
        g_ptr_array_add(plain, plain_thread_name(writer, id));
    for (guint id = 0; id < plain->len; id++) {
        const char *name = plain->pdata[id];
        int alike = 0;
        for (guint other = 0; other < plain->len; other++)
            alike += text_is(plain->pdata[other], name);
        g_ptr_array_add(writer->thread_names, alike > 1 ? g_strdup_printf("%s#%u", name, id) : g_strdup(name));
    }
}

static const char *thread_name(const Writer *writer, uint64_t id)
{
    return id < writer->thread_names->len ? writer->thread_names->pdata[id] : "?";
}

static const char *object_name(Writer *writer, uint64_t address, TextId given)
{
    if (given || address < FIRST_ADDRESS)
        return text_of(writer, given);
    char *name = g_hash_table_lookup(writer->object_names, (void *)address);
    if (!name) {
        name = symbols_name(writer->symbols, address);
        name = name ? name : g_strdup_printf("object %d", ++writer->unnamed_objects);
        g_hash_table_insert(writer->object_names, (void *)address, name);
    }
    return name;
}

static char *describe_object(Writer *writer, const TraceStep *step)
{
    const char *name =
        step->kind == OP_JOIN ? thread_name(writer, step->address) : object_name(writer, step->address, step->name);
    const char *label = text_of(writer, step->label);
    return label ? g_strdup_printf("%s%s(%s)", name ? name : "", name ? " " : "", label) : g_strdup(name ? name : "");
}

static char *describe_action(Writer *writer, const TraceStep *step)
{
    g_autofree char *object = describe_object(writer, step);
    return g_strconcat(op_name(step->kind), *object ? " " : "", object,
                       step->timed_out ? ": times out"
                       : step->refused ? ": fails"
                                       : "",
                       NULL);
}

static char *describe_place(const Symbols *symbols, const CallStack *stack, guint most)
{
    g_autoptr(GPtrArray) places = symbols_places(symbols, stack);
    g_ptr_array_set_size(places, (int)MIN(places->len, most));
    return names_join(places, ", from ");
}

/* A line that ends with where it happened. Takes `what`. */
static void add_fact(Writer *writer, unsigned thread, const char *verb, char *what, const CallStack *stack)
{
    g_autofree char *place = describe_place(writer->symbols, stack, SHOWN_CALLERS);
    g_string_append_printf(writer->text, "  %s %s%s%s%s%s\n", thread_name(writer, thread), verb, *what ? " " : "", what,
                           *place ? " at " : "", place);
    g_free(what);
}

static void add_holders(const Writer *writer, GString *text, uint64_t address)
{
    const char *words = ", held by ";
    for (uint32_t id = 0; id < writer->trace->thread_count; id++) {
        const TraceThread *thread = &writer->trace->threads[id];
        for (uint32_t i = 0; i < thread->hold_count; i++) {
            if (thread->holds[i].address == address) {
                g_string_append_printf(text, "%s%s", words, thread_name(writer, id));
                words = " and ";
            }
        }
    }
}

static void add_thread_state(Writer *writer, uint32_t id)
{
    const TraceThread *thread = &writer->trace->threads[id];
    const TraceStep *next = &thread->next;
    for (uint32_t i = 0; i < thread->hold_count; i++)
        add_fact(writer, id, thread->finished ? "has ended, and holds" : "holds",
                 describe_object(writer, &thread->holds[i]), &thread->holds[i].stack);
    if (thread->finished)
        return;
    if (next->awaited) {
        add_fact(writer, id, "waits for a signal on", g_strdup(object_name(writer, next->awaited, next->awaited_name)),
                 &next->stack);
    } else if (thread->runnable) {
        add_fact(writer, id, "loops", next->kind == OP_PAUSE ? g_strdup("") : describe_action(writer, next),
                 &next->stack);
    } else {
        g_autofree char *action = describe_action(writer, next);
        GString *text = g_string_new(action);
        add_holders(writer, text, next->address);
        add_fact(writer, id, "is blocked in", g_string_free(text, false), &next->stack);
    }
}

static void add_cause(Writer *writer, const Ending *ending)
{
    const Trace *trace = writer->trace;
    if (ending->has_accesses) {
        for (const TraceStep *access = trace->accesses; access < trace->accesses + G_N_ELEMENTS(trace->accesses);
             access++)
            add_fact(writer, access->thread, access == trace->accesses ? "did" : "then did",
                     describe_action(writer, access), &access->stack);
    } else if (ending->verdict == VERDICT_DEADLOCK || (ending->verdict == VERDICT_LIVELOCK && !ending->stalled)) {
        for (uint32_t id = 0; id < trace->thread_count; id++)
            add_thread_state(writer, id);
    } else {
        add_fact(writer, ending->thread, ending->stalled ? "loops" : "fails", g_strdup(""), &ending->stack);
    }
}

/* A row of the table of steps: one step, or a note in place of some. */
typedef struct {
    const TraceStep *step;
    uint32_t left_out;
    const char *why; /* or NULL */
} Row;

static bool steps_are_alike(const TraceStep *a, const TraceStep *b)
{
    return a->thread == b->thread && a->kind == b->kind && a->address == b->address && a->refused == b->refused &&
           a->label == b->label && a->timed_out == b->timed_out && memcmp(&a->stack, &b->stack, sizeof a->stack) == 0;
}

static const TraceStep *step_at(const Trace *trace, uint32_t index)
{
    return &trace->steps[index % MAX_TRACE_STEPS];
}

/* How many steps from `index` on only repeat the round before them, if that is at least two rounds. */
static uint32_t count_repeats(const Trace *trace, uint32_t first, uint32_t index)
{
    for (uint32_t round = 1; round <= MIN(LONGEST_ROUND, index - first); round++) {
        uint32_t count = 0;
        while (index + count < trace->step_count &&
               steps_are_alike(step_at(trace, index + count), step_at(trace, index + count - round)))
            count++;
        if (count >= 3 * round)
            return count - count % round;
    }
    return 0;
}

/* How many steps from `index` on are setting up or checking on one thread, but for the last few. */
static uint32_t count_solo(const Trace *trace, uint32_t index)
{
    uint32_t count = 0;
    while (index + count < trace->step_count && step_at(trace, index + count)->alone)
        count++;
    return count > 2 * SOLO_STEPS && count < trace->step_count ? count - SOLO_STEPS : 0;
}

static GArray *list_rows(const Trace *trace)
{
    GArray *rows = g_array_new(false, false, sizeof(Row));
    uint32_t first = trace->step_count - MIN(trace->step_count, MAX_TRACE_STEPS);
    if (first)
        g_array_append_val(rows, ((Row){ .left_out = first }));
    for (uint32_t index = first; index < trace->step_count;) {
        uint32_t solo = count_solo(trace, index), folded = solo ? solo : count_repeats(trace, first, index);
        Row row = { NULL, folded, solo ? " with no other thread" : " of the same" };
        g_array_append_val(rows, (folded ? &row : &(Row){ step_at(trace, index) })[0]);
        index += MAX(folded, 1);
    }
    return rows;
}

/* How far each row is from a change of thread, where a reader looks first. */
static guint *distances_to_switch(const GArray *rows)
{
    guint *distances = g_new0(guint, rows->len + 1);
    const Row *all = (const Row *)rows->data;
    for (guint start = 0, end = 0; start < rows->len; start = end) {
        for (end++;
             end < rows->len && all[start].step && all[end].step && all[end].step->thread == all[start].step->thread;)
            end++;
        for (guint i = start; i < end; i++)
            distances[i] = MIN(i - start, end - 1 - i);
    }
    return distances;
}

/* Keeps the steps nearest to a change of thread, and of those the last. */
static GArray *shorten(const GArray *rows, uint32_t most)
{
    g_autofree guint *distances = distances_to_switch(rows);
    g_autofree bool *shown = g_new0(bool, rows->len + 1);
    for (guint distance = 0; distance < rows->len && most; distance++) {
        for (guint i = rows->len; i-- > 0 && most;) {
            shown[i] |= distances[i] == distance;
            most -= distances[i] == distance;
        }
    }
    GArray *kept = g_array_new(false, false, sizeof(Row));
    for (guint i = 0; i < rows->len; i++) {
        Row row = g_array_index(rows, Row, i), *last = kept->len ? &g_array_index(kept, Row, kept->len - 1) : NULL;
        if (!shown[i] && last && !last->step && !last->why)
            last->left_out += MAX(row.left_out, 1);
        else
            g_array_append_val(kept, (shown[i] ? (Row[]){ row } : (Row[]){ { .left_out = MAX(row.left_out, 1) } })[0]);
    }
    return kept;
}

static void add_rows(Writer *writer, const GArray *rows)
{
    int name_width = 0, action_width = 0;
    const Row *first = (const Row *)rows->data, *end = first + rows->len;
    for (const Row *row = first; row < end; row++) {
        g_autofree char *action = row->step ? describe_action(writer, row->step) : g_strdup("");
        action_width = MAX(action_width, (int)MIN(strlen(action), WIDEST_ACTION));
        name_width = MAX(name_width, row->step ? (int)strlen(thread_name(writer, row->step->thread)) : 0);
    }
    for (const Row *row = first; row < end; row++) {
        if (!row->step) {
            g_string_append_printf(writer->text, "    ...  %s%s\n", format_plural(row->left_out, "step").text,
                                   row->why ? row->why : "");
            continue;
        }
        g_autofree char *action = describe_action(writer, row->step),
                        *place = describe_place(writer->symbols, &row->step->stack, 2);
        g_string_append_printf(writer->text, "%7u%c %-*s  %-*s  %s\n", row->step->number,
                               row->step->preempts ? '*' : ' ', name_width, thread_name(writer, row->step->thread),
                               action_width, action, place);
    }
}

static void add_output(GString *text, const char *output)
{
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    if (*output)
        g_string_append(text, "Output:\n");
    for (char **line = lines; *line; line++)
        if (**line || line[1])
            g_string_append_printf(text, "  %s\n", *line);
}

char *trace_describe(const char *program, const WorkerReport *report, const char *output, uint32_t most_steps)
{
    const Finding *finding = &report->findings[0];
    g_autoptr(Symbols) symbols = symbols_new(program, report, &finding->ending.stack);
    g_autoptr(GPtrArray) thread_names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) object_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GString) text = g_string_new("");
    Writer writer = { &report->trace, symbols, thread_names, object_names, .text = text };
    name_threads(&writer);
    g_string_append_printf(text, "%s: %s\n", failure_kinds[finding->ending.verdict - VERDICT_ASSERTION],
                           finding->ending.text);
    add_cause(&writer, &finding->ending);
    if (report->trace.step_count) {
        g_string_append_printf(text, "%s with %s%s:\n", format_plural(report->trace.step_count, "step").text,
                               format_plural(finding->preemptions, "preemption").text,
                               finding->preemptions ? " (*)" : "");
        g_autoptr(GArray) rows = list_rows(&report->trace), shown = shorten(rows, most_steps);
        add_rows(&writer, shown);
    }
    add_output(text, output);
    return text_printable(text->str);
}

static ShortText name_call(int number)
{
    static const struct {
        int number;
        const char *name;
    } calls[] = {
#define CALL(name) { SYS_##name, #name }
        CALL(read),   CALL(readv),      CALL(write),   CALL(writev),  CALL(recvfrom), CALL(recvmsg),
        CALL(sendto), CALL(accept),     CALL(accept4), CALL(connect), CALL(ppoll),    CALL(pselect6),
        CALL(flock),  CALL(fcntl),      CALL(futex),   CALL(openat),  CALL(wait4),    CALL(epoll_pwait),
#ifdef SYS_poll
        CALL(poll),   CALL(epoll_wait),
#endif
    };
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        if (calls[i].number == number)
            return format_short("%s", calls[i].name);
    return format_short("number %d", number);
}

char *trace_describe_stop(const char *program, const WorkerReport *report)
{
    const Ending *stop = &report->stop;
    g_autoptr(Symbols) symbols = symbols_new(program, report, &stop->stack);
    g_autofree char *place = describe_place(symbols, &stop->stack, SHOWN_CALLERS);
    g_autofree char *cause =
        stop->blocked_call
            ? g_strdup_printf("makes an unsupported blocking call (%s), which the explorer cannot schedule",
                              name_call(stop->blocked_call - 1).text)
            : g_strconcat("is unsupported: it ", stop->text, NULL);
    return g_strdup_printf("'%s' %s%s%s", program, cause, *place ? ", at " : "", place);
}
