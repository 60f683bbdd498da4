#include "engine/campaign/svg.h"

enum {
    ROW_PX = 30,
    TALLEST_BAR_PX = 21,
    BASE_PX = 24,
};

#define LEAST_BAR_PERCENT 0.4

const char *tone_class(Tone tone)
{
    static const char *const classes[] = { "plain", "good", "bad", "warn", "muted" };
    return classes[tone];
}

static double percent(const Axis *axis, double value)
{
    return 100 * axis_share(axis, value);
}

void svg_ruler(GString *page, const Axis *axis)
{
    g_string_append(page, "<svg class=\"ruler\" height=\"16\" aria-hidden=\"true\">");
    for (size_t i = 0; i < axis->tick_count; i++)
        g_string_append_printf(page, "<text x=\"%.1f%%\" y=\"12\">%s</text>", percent(axis, axis->ticks[i]),
                               axis_label(axis, axis->ticks[i]).text);
    g_string_append(page, "</svg>");
}

static void add_stroke(GString *page, const char *class, double from, double to, int top, int bottom)
{
    g_string_append_printf(page, "<line class=\"%s\" x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"%d\" y2=\"%d\"/>", class, from,
                           to, top, bottom);
}

static void add_box(GString *page, const char *class, double from, double to, double top, double bottom)
{
    g_string_append_printf(page, "<rect class=\"%s\" x=\"%.2f%%\" width=\"%.2f%%\" y=\"%.1f\" height=\"%.1f\"/>", class,
                           from, fmax(to - from, LEAST_BAR_PERCENT), top, bottom - top);
}

static void add_histogram(GString *page, const Axis *axis, const Mark *mark)
{
    double from = percent(axis, mark->low), to = percent(axis, mark->high), most = 1;
    double width = (to - from) / (double)mark->bin_count;
    for (size_t i = 0; i < mark->bin_count; i++)
        most = fmax(most, mark->bins[i]);
    add_stroke(page, "range", from, to, BASE_PX, BASE_PX);
    for (size_t i = 0; i < mark->bin_count; i++)
        if (mark->bins[i] > 0)
            add_box(page, "bar", from + (double)i * width, from + (double)(i + 1) * width,
                    BASE_PX - fmax(TALLEST_BAR_PX * mark->bins[i] / most, 2), BASE_PX);
    add_stroke(page, "median", percent(axis, mark->value), percent(axis, mark->value), BASE_PX - 4, BASE_PX + 5);
}

static void add_interval(GString *page, const Axis *axis, const Mark *mark)
{
    const int middle = ROW_PX / 2;
    if (mark->floor > 0)
        add_box(page, "floor", percent(axis, 1 / (1 + mark->floor)), percent(axis, 1 + mark->floor), 3, ROW_PX - 3);
    const double ends[] = { mark->low, mark->high };
    for (size_t i = 0; mark->low > 0 && i < G_N_ELEMENTS(ends); i++) {
        double end = percent(axis, ends[i]);
        add_stroke(page, "span", percent(axis, mark->value), end, middle, middle);
        /* An end that is off the axis stays open. */
        if (ends[i] > axis->least && ends[i] < axis->most)
            add_stroke(page, "span", end, end, middle - 6, middle + 6);
    }
    g_string_append_printf(page, "<circle class=\"%s\" cx=\"%.2f%%\" cy=\"%d\" r=\"3.5\"/>",
                           mark->hollow ? "dot hollow" : "dot", percent(axis, mark->value), middle);
}

void svg_mark(GString *page, const Axis *axis, const Mark *mark)
{
    g_string_append_printf(page, "<svg class=\"%s\" height=\"%d\" aria-hidden=\"true\">", tone_class(mark->tone),
                           ROW_PX);
    for (size_t i = 0; i < axis->tick_count; i++) {
        bool is_one = axis->quantity == QUANTITY_RATIO && fabs(axis->ticks[i] - 1) < 1e-9;
        double at = percent(axis, axis->ticks[i]);
        add_stroke(page, is_one ? "one" : "grid", at, at, 0, ROW_PX);
    }
    (mark->bin_count ? add_histogram : add_interval)(page, axis, mark);
    g_string_append(page, "</svg>");
}
