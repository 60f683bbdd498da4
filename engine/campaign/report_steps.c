#include "engine/campaign/report_steps.h"

#include "engine/base/files.h"
#include "engine/campaign/entry.h"

enum {
    MAX_NODES = 60,
    LOG_LINES = 30,
};

static const char *const states[STATE_COUNT] = { "ran", "cached", "failed", "skipped" };

static void tally(StepGroup *group, const Json *step)
{
    const char *state = json_text(step, "state");
    for (StepState i = 0; i < STATE_COUNT; i++) {
        group->states[i] += text_is(state, states[i]);
        group->passed[i] += text_is(state, states[i]) && !json_bool(step, "mismatched") && !json_bool(step, "refused");
    }
    group->instances++;
    group->mismatched += json_bool(step, "mismatched");
    group->refused += json_bool(step, "refused");
    group->pinned += text_is(json_text(step, "pin"), "applies") && !json_has(step, "message");
    group->outdated += text_is(json_text(step, "pin"), "out_of_date");
    group->wall_ns += text_is(state, "cached") ? 0 : json_int(step, "wall_ns");
}

StepGroup step_group(const Json *first)
{
    StepGroup group = { first, first };
    for (; group.end && text_is(json_text(group.end, "step"), json_text(first, "step")); group.end = group.end->next)
        tally(&group, group.end);
    return group;
}

StepGroup step_group_of_all(const Json *steps)
{
    StepGroup group = { json_first(steps) };
    json_each (step, steps)
        tally(&group, step);
    return group;
}

static void append_count(GString *text, int64_t count, const char *word)
{
    if (count > 0)
        g_string_append_printf(text, "%s%s %s", text->len ? ", " : "", format_count(count).text, word);
}

char *step_group_describe(const StepGroup *group)
{
    GString *text = g_string_new(NULL);
    append_count(text, group->states[STATE_FAILED], states[STATE_FAILED]);
    append_count(text, group->mismatched, "mismatched");
    append_count(text, group->refused, "refused");
    append_count(text, group->passed[STATE_RAN], states[STATE_RAN]);
    append_count(text, group->passed[STATE_CACHED], states[STATE_CACHED]);
    append_count(text, group->states[STATE_SKIPPED], states[STATE_SKIPPED]);
    return g_string_free(text, false);
}

static char *kind_of(const Json *step)
{
    const char *kind = json_text(step, "kind");
    return g_strconcat(json_text(step, "stage"), kind ? "/" : NULL, kind, NULL);
}

static void add_row(Block *table, const StepGroup *group)
{
    g_autofree char *kind = kind_of(group->first);
    table_cell(table, json_text(group->first, "step"));
    table_cell(table, kind);
    for (StepState i = 0; i < STATE_COUNT; i++)
        table_toned_cell(table, group->states[i] ? format_count(group->states[i]).text : NULL,
                         i == STATE_FAILED ? TONE_BAD : TONE_NONE);
    table_cell(table, group->wall_ns ? format_duration((double)group->wall_ns).text : NULL);
    table_cell(table, group->outdated ? format_short("%s out of date", format_count(group->outdated).text).text
                      : group->pinned ? format_short("%s met", format_count(group->pinned).text).text
                                      : NULL);
}

void report_add_step_table(View *view, const Json *steps)
{
    Block *table = view_table(view);
    table_text_column(table, "step");
    table_text_column(table, "kind");
    for (StepState i = 0; i < STATE_COUNT; i++)
        table_number_column(table, states[i]);
    table_number_column(table, "time");
    table_text_column(table, "pins");
    step_groups_each (group, steps)
        add_row(table, &group);
}

static Tone tone_of(const StepGroup *group)
{
    if (group->states[STATE_FAILED] + group->mismatched + group->refused > 0)
        return TONE_BAD;
    if (group->states[STATE_SKIPPED] > 0)
        return TONE_WARNING;
    return group->states[STATE_RAN] > 0 ? TONE_NONE : TONE_MUTED;
}

/* An origin reads STEP.OUTPUT or STEP[AXES].OUTPUT, and a step's name may hold dots. */
static bool takes_from(const StepGroup *group, const char *name)
{
    json_each (origin, json_get(group->first, "from")) {
        const char *rest = g_str_has_prefix(origin->valuestring, name) ? origin->valuestring + strlen(name) : "";
        if (*rest == '[' || (*rest == '.' && is_identifier(rest + 1)))
            return true;
    }
    return false;
}

static void add_node(GPtrArray *nodes, const StepGroup *group)
{
    GraphNode *node = g_new(GraphNode, 1);
    *node = (GraphNode){
        g_strdup(json_text(group->first, "step")),
        kind_of(group->first),
        step_group_describe(group),
        tone_of(group),
        .stacked = group->instances > 1,
        .needs = g_array_new(false, false, sizeof(guint)),
    };
    for (guint i = 0; i < nodes->len; i++)
        if (takes_from(group, ((const GraphNode *)nodes->pdata[i])->name))
            g_array_append_val(node->needs, i);
    g_ptr_array_add(nodes, node);
}

void report_add_step_graph(View *view, const Json *steps)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func(graph_node_free);
    step_groups_each (group, steps) {
        if (nodes->len == MAX_NODES) {
            view_legend(view, "There are too many different steps to draw.");
            return;
        }
        add_node(nodes, &group);
    }
    if (nodes->len > 0)
        view_add(view, BLOCK_GRAPH, "steps")->nodes = g_steal_pointer(&nodes);
}

static char *read_log(const Campaign *campaign, const Json *step)
{
    const Json *log = json_get(step, "log");
    g_autofree char *path = json_has(log, "path") ? campaign_file(campaign, log, NULL) : NULL;
    return path ? file_tail(path, LOG_LINES) : NULL;
}

void report_add_step_entries(View *view, const Campaign *campaign)
{
    json_each (step, json_get(campaign->record, "steps")) {
        g_autofree char *log = read_log(campaign, step);
        StepGroup one = { 0 };
        tally(&one, step);
        Entry entry = entry_new(ENTRY_STEP, json_text(step, "id"));
        entry.name = entry.step;
        entry.log = log;
        entry.metric = "wall";
        entry.unit = "ns";
        entry.value = one.states[STATE_CACHED] || one.states[STATE_SKIPPED] ? NAN : (double)one.wall_ns;
        entry.verdict = one.mismatched ? "mismatched" : one.refused ? "refused" : json_text(step, "state");
        entry.note = json_text(step, "message");
        entry.wording = entry.note ? entry.note : entry.verdict;
        entry.result = tone_of(&one) == TONE_BAD ? CASE_FAILED : one.states[STATE_SKIPPED] ? CASE_SKIPPED : CASE_PASSED;
        view_add_entry(view, &entry);
    }
}
