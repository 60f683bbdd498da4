#include "engine/campaign/render.h"
#include "engine/campaign/svg.h"

enum {
    TOP_PX = 22,
    SMALL_TOP_PX = 6,
    PLOT_PX = 210,
    SMALL_PLOT_PX = 96,
    LABEL_ROW_PX = 15,
    LINE_COLOURS = 5,
    FEW_PLACES = 4, /* with no more, the names of the ends would meet on a phone unless they are centred */
    PLACES_PER_ROW = 3,
    PLACE_LETTERS = 16,
    MOST_RULES_NAMED = 4,
    CROWD = 90, /* places, above which dots are small */
};

typedef struct {
    GString *page;
    const Chart *chart;
    Axis axis;
    int top_px, bottom_px;
} Canvas;

static double x_percent(const Canvas *canvas, double place)
{
    return 100 * (place + 0.5) / canvas->chart->places->len;
}

static double y_px(const Canvas *canvas, double value)
{
    return canvas->bottom_px - axis_share(&canvas->axis, value) * (canvas->bottom_px - canvas->top_px);
}

static void add_line(const Canvas *canvas, const char *class, double x1, double y1, double x2, double y2)
{
    g_string_append_printf(canvas->page, "<line class=\"%s\" x1=\"%.2f%%\" y1=\"%.1f\" x2=\"%.2f%%\" y2=\"%.1f\"/>",
                           class, x1, y1, x2, y2);
}

static void add_text(const Canvas *canvas, const char *class, double x, int y, const char *text)
{
    g_string_append_printf(canvas->page, "<text class=\"%s\" x=\"%.2f%%\" y=\"%d\">", class, x, y);
    render_markup(canvas->page, text);
    g_string_append(canvas->page, "</text>");
}

static void add_ticks(const Canvas *canvas)
{
    const Axis *axis = &canvas->axis;
    for (size_t i = 0; i < axis->tick_count; i++) {
        double y = y_px(canvas, axis->ticks[i]);
        bool is_one = axis->quantity == QUANTITY_RATIO && fabs(axis->ticks[i] - 1) < 1e-9;
        add_line(canvas, is_one ? "one" : "grid", 0, y, 100, y);
        g_string_append_printf(canvas->page, "<text class=\"end\" x=\"-6\" y=\"%.1f\">%s</text>", y + 4,
                               axis_label(axis, axis->ticks[i]).text);
    }
    add_line(canvas, "grid", 0, canvas->bottom_px, 100, canvas->bottom_px);
}

/* A small chart names every place, in as many rows as that takes; a large one its ends and its middle. */
static guint label_rows(const Chart *chart)
{
    return chart->small ? (chart->places->len + PLACES_PER_ROW - 1) / PLACES_PER_ROW : 1;
}

static void add_places(const Canvas *canvas)
{
    const Chart *chart = canvas->chart;
    guint count = chart->places->len;
    bool names_all = chart->small || count <= 2;
    for (guint i = 0; i < count; i++) {
        if (!names_all && i != 0 && i != count / 2 && i != count - 1)
            continue;
        g_autofree char *name = render_clipped(chart->places->pdata[i], PLACE_LETTERS);
        const char *at_end = count <= FEW_PLACES ? "middle" : i == 0 ? "start" : "end";
        const char *anchor = names_all ? "middle" : i == count / 2 ? "middle spare" : at_end;
        add_line(canvas, "one", x_percent(canvas, i), canvas->bottom_px, x_percent(canvas, i), canvas->bottom_px + 4);
        add_text(canvas, anchor, x_percent(canvas, i),
                 canvas->bottom_px + LABEL_ROW_PX * (int)(1 + i % label_rows(chart)), name);
    }
}

static void add_rules(const Canvas *canvas)
{
    const GArray *rules = canvas->chart->rules;
    for (guint i = 0; i < rules->len; i++) {
        const Rule *rule = &g_array_index(rules, Rule, i);
        double x = x_percent(canvas, rule->place - 0.5);
        g_string_append_printf(canvas->page, "<g class=\"%s\"><title>", tone_class(rule->tone));
        render_markup(canvas->page, rule->label);
        g_string_append(canvas->page, "</title>");
        add_line(canvas, "rule", x, canvas->top_px - 4, x, canvas->bottom_px);
        if (rules->len <= MOST_RULES_NAMED)
            add_text(canvas, x > 85 ? "note end" : "note middle", x, canvas->top_px - 9, rule->label);
        g_string_append(canvas->page, "</g>");
    }
}

static void add_point(const Canvas *canvas, const Point *point)
{
    double x = x_percent(canvas, point->place);
    g_string_append_printf(canvas->page, "<g class=\"%s\"><title>", point->tone ? tone_class(point->tone) : "");
    render_markup(canvas->page, canvas->chart->places->pdata[point->place]);
    g_string_append_printf(canvas->page, ": %s</title>", axis_label(&canvas->axis, point->value).text);
    if (point->low > 0)
        add_line(canvas, "whisker", x, y_px(canvas, point->low), x, y_px(canvas, point->high));
    g_string_append_printf(canvas->page, "<circle class=\"%s\" cx=\"%.2f%%\" cy=\"%.1f\" r=\"%s\"/></g>",
                           point->hollow ? "dot hollow" : "dot", x, y_px(canvas, point->value),
                           point->tone                          ? "4.5"
                           : canvas->chart->places->len > CROWD ? "1.2"
                                                                : "2.8");
}

static void add_series(const Canvas *canvas, const Line *line, guint number)
{
    g_string_append_printf(canvas->page, "<g class=\"line%u\">", number % LINE_COLOURS);
    for (guint i = 0; i < line->points->len; i++) {
        const Point *point = line_point(line, i), *from = point->joins >= 0 ? line_point(line, point->joins) : NULL;
        if (from)
            add_line(canvas, "trend", x_percent(canvas, from->place), y_px(canvas, from->value),
                     x_percent(canvas, point->place), y_px(canvas, point->value));
    }
    for (guint i = 0; i < line->points->len; i++)
        add_point(canvas, line_point(line, i));
    g_string_append(canvas->page, "</g>");
}

static void add_caption(GString *page, const Chart *chart)
{
    g_string_append(page, "<figcaption>");
    render_markup(page, chart->title);
    for (guint i = 0; chart->lines->len > 1 && i < chart->lines->len; i++) {
        g_string_append_printf(page, " <span class=\"key line%u\">", i % LINE_COLOURS);
        render_markup(page, ((const Line *)chart->lines->pdata[i])->name);
        g_string_append(page, "</span>");
    }
    g_string_append(page, "</figcaption>");
}

void svg_chart(GString *page, const Chart *chart)
{
    int top_px = chart->small ? SMALL_TOP_PX : TOP_PX;
    Canvas canvas = { page, chart, axis_of_chart(chart, true), top_px,
                      top_px + (chart->small ? SMALL_PLOT_PX : PLOT_PX) };
    g_string_append(page, "<figure class=\"chart\">");
    add_caption(page, chart);
    g_string_append_printf(page, "<div><svg height=\"%d\" role=\"img\" aria-label=\"",
                           canvas.bottom_px + LABEL_ROW_PX * (int)label_rows(chart) + 4);
    render_markup(page, chart->title);
    g_string_append(page, "\">");
    add_ticks(&canvas);
    add_places(&canvas);
    add_rules(&canvas);
    for (guint i = 0; i < chart->lines->len; i++)
        add_series(&canvas, chart->lines->pdata[i], i);
    g_string_append(page, "</svg></div></figure>\n");
}
