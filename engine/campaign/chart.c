#include "engine/campaign/chart.h"

static void line_free(void *data)
{
    Line *line = data;
    g_free(line->name);
    g_array_unref(line->points);
    g_free(line);
}

static void rule_clear(void *rule)
{
    g_free(((Rule *)rule)->label);
}

Chart *chart_new(const char *title, Quantity quantity)
{
    Chart *chart = g_new(Chart, 1);
    *chart = (Chart){
        .title = g_strdup(title),
        .quantity = quantity,
        .places = g_ptr_array_new_with_free_func(g_free),
        .lines = g_ptr_array_new_with_free_func(line_free),
        .rules = g_array_new(false, false, sizeof(Rule)),
    };
    g_array_set_clear_func(chart->rules, rule_clear);
    return chart;
}

void chart_free(Chart *chart)
{
    g_free(chart->title);
    g_ptr_array_unref(chart->places);
    g_ptr_array_unref(chart->lines);
    g_array_unref(chart->rules);
    g_free(chart);
}

Line *chart_add_line(Chart *chart, const char *name)
{
    Line *line = g_new(Line, 1);
    *line = (Line){ g_strdup(name), g_array_new(false, false, sizeof(Point)) };
    g_ptr_array_add(chart->lines, line);
    return line;
}

void chart_add_rule(Chart *chart, guint place, Tone tone, const char *label)
{
    g_array_append_vals(chart->rules, &(Rule){ place, tone, g_strdup(label) }, 1);
}

void graph_node_free(void *data)
{
    GraphNode *node = data;
    g_free(node->name);
    g_free(node->kind);
    g_free(node->state);
    g_array_unref(node->needs);
    g_free(node);
}
