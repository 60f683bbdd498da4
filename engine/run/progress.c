#include "engine/run/progress.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "engine/run/estimate.h"
#include "engine/run/job.h"

#include <math.h>
#include <sys/ioctl.h>

enum {
    REDRAW_MS = 125,
    REDRAW_WHILE_MEASURING_MS = 1000, /* the terminal's own work is load too */
    BAR_CELLS = 20,
    MAX_ACTIVITIES_SHOWN = 8,
    MAX_TASKS_ALL_LISTED = 200, /* in a larger run, only slow steps get a line */
    LOG_TAIL_LINES = 20,
};

struct Progress {
    const Run *run;
    int slots;
    bool live;
    Estimate *estimate; /* made when first needed */
    GArray *activities;
    guint finished;
    int lines_drawn;
    int64_t started_ns;
    int64_t next_draw_ns;
};

static void activity_clear(void *data)
{
    g_free(((Activity *)data)->text);
}

Progress *progress_new(const Run *run, int slots)
{
    Progress *progress = g_new(Progress, 1);
    *progress = (Progress){
        .run = run,
        .slots = slots,
        .live = isatty(STDERR_FILENO) && !text_is(g_getenv("TERM"), "dumb"),
        .activities = g_array_new(false, false, sizeof(Activity)),
        .started_ns = monotonic_ns(),
    };
    g_array_set_clear_func(progress->activities, activity_clear);
    return progress;
}

static void erase_display(Progress *progress, GString *screen)
{
    if (progress->lines_drawn > 0)
        g_string_append_printf(screen, "\r\033[%dA\033[J", progress->lines_drawn);
    progress->lines_drawn = 0;
}

static void print_above(Progress *progress, const char *text)
{
    g_autoptr(GString) screen = g_string_new(NULL);
    g_autofree char *printable = text_printable(text);
    erase_display(progress, screen);
    fputs(g_string_append(screen, printable)->str, stderr);
    progress->next_draw_ns = 0;
}

void progress_free(Progress *progress)
{
    print_above(progress, "");
    g_clear_pointer(&progress->estimate, estimate_free);
    g_array_unref(progress->activities);
    g_free(progress);
}

static int find_activity(const Progress *progress, const Task *task)
{
    for (guint i = 0; i < progress->activities->len; i++)
        if (g_array_index(progress->activities, Activity, i).task == task)
            return (int)i;
    return -1;
}

void progress_start(Progress *progress, const Task *task)
{
    g_array_append_vals(progress->activities, &(Activity){ task, monotonic_ns(), NAN }, 1);
}

void progress_put_back(Progress *progress, const Task *task)
{
    int index = find_activity(progress, task);
    if (index >= 0)
        g_array_remove_index(progress->activities, (guint)index);
    else
        progress->finished--;
}

void progress_note(Progress *progress, const Task *task, const char *format, ...)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "note     %s%s", task ? task->id : "", task ? ": " : "");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(line, format, arguments);
    va_end(arguments);
    print_above(progress, g_string_append_c(line, '\n')->str);
}

void progress_event(Progress *progress, const Task *task, const Json *event)
{
    Activity *activity = &g_array_index(progress->activities, Activity, find_activity(progress, task));
    const char *name = json_text(event, "event");
    if (text_is(name, "waiting")) {
        progress_note(progress, task, "waiting for another engine on this host, as measurements run alone");
    } else if (text_is(name, "started")) {
        activity->started_ns = monotonic_ns();
    } else if (text_is(name, "note")) {
        progress_note(progress, task, "%s", json_text(event, "text"));
    } else {
        g_free(activity->text);
        activity->text = g_strdup(json_text(event, "text"));
        activity->done = json_number(event, "done");
    }
}

static void append_detail(GString *text, const char *label, const char *lines)
{
    g_auto(GStrv) split = g_strsplit(lines, "\n", -1);
    for (char **line = split; *line && (**line || line[1]); line++)
        g_string_append_printf(text, "         %-8s %s\n", line == split ? label : "", *line);
}

static void append_failure(GString *text, const Run *run, const Task *task)
{
    for (const Field *field = task->step->kind->fields; field && field->name; field++)
        if (field->type == FIELD_COMMAND && field->required && json_has(task->recipe->fields, field->name))
            append_detail(text, "command", json_text(task->recipe->fields, field->name));
    g_autoptr(Json) variables = job_variables(task);
    g_autoptr(GString) assignments = g_string_new(NULL);
    json_each (variable, variables)
        if (!json_has(task->recipe->env, variable->string))
            g_string_append_printf(assignments, "%s=%s ", variable->string, variable->valuestring);
    if (task_has_command(task))
        append_detail(text, "with", g_strchomp(assignments->str));

    const Artifact *log = run_outcome(run, task)->log;
    g_autofree char *path = log ? object_path(run->store->path, log) : NULL;
    g_autofree char *tail = path ? file_tail(path, LOG_TAIL_LINES) : NULL;
    if (tail)
        append_detail(text, "log", tail);
}

void progress_finish(Progress *progress, const Task *task)
{
    const Outcome *outcome = run_outcome(progress->run, task);
    int index = find_activity(progress, task);
    if (index >= 0)
        g_array_remove_index(progress->activities, (guint)index);
    progress->finished++;

    g_autoptr(GString) text = g_string_new(NULL);
    if (outcome->state == TASK_FAILED) {
        g_string_printf(text, "FAILED   %s: %s\n", task->id, outcome->message);
        append_failure(text, progress->run, task);
    } else if (outcome->refused || outcome->mismatched) {
        g_string_printf(text, "%-8s %s: %s\n", outcome->refused ? "REFUSED" : "MISMATCH", task->id, outcome->message);
    } else if (outcome->state == TASK_RAN && !progress->run->at_caller &&
               (progress->run->tasks->len <= MAX_TASKS_ALL_LISTED || outcome->wall_ns > NS_PER_SECOND)) {
        g_string_printf(text, "ran      %s (%s)\n", task->id, format_duration((double)outcome->wall_ns).text);
    }
    if (text->len > 0)
        print_above(progress, text->str);
}

/* One line of the display, cut so that it cannot wrap, which would upset the count of lines to erase. */
static void append_line(Progress *progress, GString *screen, int columns, const char *text)
{
    g_autofree char *printable = g_strdelimit(text_printable(text), "\n\t", ' ');
    const char *end = printable;
    for (int used = 0; *end && (used += g_unichar_iswide(g_utf8_get_char(end)) ? 2 : 1) < columns;)
        end = g_utf8_next_char(end);
    g_string_append_c(g_string_append_len(screen, printable, end - printable), '\n');
    progress->lines_drawn++;
}

static ShortText format_seconds(double ns)
{
    return ns < 60e9 ? format_short("%.0fs", ceil(ns / 1e9)) : format_duration(ns);
}

static char *describe_whole(Progress *progress)
{
    if (!progress->estimate)
        progress->estimate = estimate_new(progress->run, progress->slots);
    bool partial;
    double left_ns = estimate_left_ns(progress->estimate, progress->activities, &partial);
    double spent_ns = (double)(monotonic_ns() - progress->started_ns);
    guint total = progress->run->tasks->len;
    double share = partial ? (double)progress->finished / total : spent_ns / (spent_ns + left_ns);
    GString *line = g_string_new("[");
    for (int i = 0; i < BAR_CELLS; i++)
        g_string_append_c(line, i < (int)(share * BAR_CELLS) ? '#' : '.');
    g_string_append_printf(line, "] %u/%u steps, %s so far, ", progress->finished, total,
                           format_seconds(spent_ns).text);
    if (left_ns > 0)
        g_string_append_printf(line, "%s %s left", partial ? "at least" : "about", format_seconds(left_ns).text);
    else
        g_string_append(line, "time left not known yet");
    return g_string_free(line, false);
}

int progress_draw(Progress *progress)
{
    int64_t now_ns = monotonic_ns();
    if (!progress->live || now_ns < progress->next_draw_ns)
        return progress->live ? (int)((progress->next_draw_ns - now_ns) / NS_PER_MS) + 1 : -1;
    struct winsize window = { 0 };
    int columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
    g_autoptr(GString) screen = g_string_new(NULL);
    erase_display(progress, screen);

    int pause_ms = REDRAW_MS;
    for (guint i = 0; i < MIN(progress->activities->len, MAX_ACTIVITIES_SHOWN); i++) {
        const Activity *activity = &g_array_index(progress->activities, Activity, i);
        g_autofree char *line = g_strdup_printf("running  %s (%s) %s", activity->task->id,
                                                format_seconds((double)(now_ns - activity->started_ns)).text,
                                                activity->text ? activity->text : "");
        append_line(progress, screen, columns, line);
        if (task_measures(activity->task))
            pause_ms = REDRAW_WHILE_MEASURING_MS;
    }
    g_autofree char *whole = describe_whole(progress);
    append_line(progress, screen, columns, whole);
    fputs(screen->str, stderr);
    progress->next_draw_ns = now_ns + pause_ms * NS_PER_MS;
    return pause_ms;
}
