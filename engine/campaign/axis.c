#include "engine/campaign/axis.h"

#include "engine/campaign/render.h"

#define LEAST_LOG_SPAN 0.06
#define PADDING 0.05
/* Beyond these, a value is damage and would overflow the ticks. */
#define LEAST_VALUE 1e-30
#define MOST_VALUE 1e30
/* An axis narrower than this factor gets evenly spaced ticks. */
#define NARROW 6

/* Logarithms. */
typedef struct {
    double least, most;
} Span;

typedef struct {
    Span values, intervals;
    GArray *widths; /* double: of each interval */
} Extent;

static void span_hold(Span *span, double value)
{
    if (!(value > 0))
        return;
    double logarithm = log(CLAMP(value, LEAST_VALUE, MOST_VALUE));
    *span = (Span){ fmin(span->least, logarithm), fmax(span->most, logarithm) };
}

static Extent extent_new(Quantity quantity)
{
    double start = quantity == QUANTITY_RATIO ? 0 : NAN;
    return (Extent){ { start, start }, { NAN, NAN }, g_array_new(false, false, sizeof(double)) };
}

static void extent_hold_interval(Extent *extent, double low, double high)
{
    if (!(low > 0 && high > low))
        return;
    span_hold(&extent->intervals, low);
    span_hold(&extent->intervals, high);
    g_array_append_vals(extent->widths, &(double){ log(high / low) }, 1);
}

static int compare_widths(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool add_tick(Axis *axis, double value)
{
    if (value < axis->least || value > axis->most)
        return true;
    if (axis->tick_count == AXIS_MAX_TICKS)
        return false;
    axis->ticks[axis->tick_count++] = value;
    return true;
}

/* Each is false if there would be too many. */
static bool tick_evenly(Axis *axis, double step)
{
    axis->tick_count = 0;
    for (int64_t i = (int64_t)(axis->least / step); (double)i * step <= axis->most; i++)
        if (!add_tick(axis, (double)i * step))
            return false;
    return true;
}

static bool tick_decades(Axis *axis, int stride, const double *multiples)
{
    axis->tick_count = 0;
    for (int power = (int)floor(log10(axis->least) / stride) * stride; pow(10, power) <= axis->most; power += stride)
        for (const double *multiple = multiples; *multiple > 0; multiple++)
            if (!add_tick(axis, *multiple * pow(10, power)))
                return false;
    return true;
}

static void choose_ticks(Axis *axis)
{
    static const double fine[] = { 1, 2, 5, 0 }, halves[] = { 1, 3, 0 }, whole[] = { 1, 0 };
    if (axis->most / axis->least < NARROW) {
        for (int power = (int)floor(log10(axis->most - axis->least)) - 1;; power++)
            for (const double *multiple = fine; *multiple > 0; multiple++)
                if (tick_evenly(axis, *multiple * pow(10, power)))
                    return;
    }
    if (tick_decades(axis, 1, fine) || tick_decades(axis, 1, halves))
        return;
    for (int stride = 1; !tick_decades(axis, stride, whole); stride++)
        continue;
}

/* One wide interval must not squeeze all the others. So the axis reaches beyond the values by no more than their span,
 * or than a middling interval is wide. Frees the extent. */
static Axis axis_new(Quantity quantity, Extent extent)
{
    g_autoptr(GArray) widths = extent.widths;
    g_array_sort(widths, compare_widths);
    double middling = widths->len > 0 ? g_array_index(widths, double, widths->len / 2) : 0;
    Span span = isnan(extent.values.least) ? (Span){ 0, 0 } : extent.values;
    double reach = fmax(span.most - span.least, fmax(middling, LEAST_LOG_SPAN));
    span.least = fmax(fmin(span.least, extent.intervals.least), span.least - reach);
    span.most = fmin(fmax(span.most, extent.intervals.most), span.most + reach);
    double width = span.most - span.least, padding = fmax(width * PADDING, (LEAST_LOG_SPAN - width) / 2);
    Axis axis = { quantity, exp(span.least - padding), exp(span.most + padding) };
    choose_ticks(&axis);
    return axis;
}

Axis axis_of_column(const Block *table, guint column)
{
    Quantity quantity = table_column(table, column)->quantity;
    Extent extent = extent_new(quantity);
    for (guint row = 0; row < table_rows(table); row++) {
        const Mark *mark = table_at(table, row, column)->mark;
        if (!mark)
            continue;
        span_hold(&extent.values, mark->value);
        if (mark->bin_count) {
            span_hold(&extent.values, mark->low);
            span_hold(&extent.values, mark->high);
        } else {
            extent_hold_interval(&extent, mark->low, mark->high);
            extent_hold_interval(&extent, 1 / (1 + mark->floor), 1 + mark->floor);
        }
    }
    return axis_new(quantity, extent);
}

Axis axis_of_chart(const Chart *chart, bool with_intervals)
{
    Extent extent = extent_new(chart->quantity);
    for (guint i = 0; i < chart->lines->len; i++) {
        const Line *line = chart->lines->pdata[i];
        for (guint j = 0; j < line->points->len; j++) {
            span_hold(&extent.values, line_point(line, j)->value);
            if (with_intervals)
                extent_hold_interval(&extent, line_point(line, j)->low, line_point(line, j)->high);
        }
    }
    return axis_new(chart->quantity, extent);
}

double axis_share(const Axis *axis, double value)
{
    return fmin(fmax(log(value / axis->least) / log(axis->most / axis->least), 0), 1);
}

ShortText axis_label(const Axis *axis, double value)
{
    if (axis->quantity == QUANTITY_RATIO)
        return format_short("%.4gx", value);
    if (value < 1)
        return format_short("%.3g ns", value);
    ShortText full = format_duration(value);
    char *unit = NULL;
    double number = g_ascii_strtod(full.text, &unit);
    return *unit == ' ' ? format_short("%g%s", number, unit) : full;
}
