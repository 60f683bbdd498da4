/* What a view can draw. Every axis is logarithmic, so values are positive; what is unknown is NAN. */
#pragma once

#include "engine/base/text.h"

#include <math.h>

typedef enum {
    TONE_NONE,
    TONE_GOOD,
    TONE_BAD,
    TONE_WARNING,
    TONE_MUTED,
} Tone;

typedef enum {
    QUANTITY_RATIO, /* its axis always shows 1 */
    QUANTITY_NS,
} Quantity;

enum {
    MARK_MAX_BINS = 32,
};

/* A value within its interval, or, with bins, within a histogram from `low` to `high`. */
typedef struct {
    double value, low, high;
    double floor; /* a band of this share on both sides of 1, or 0 */
    Tone tone;
    bool hollow; /* it is no claim */
    size_t bin_count;
    float bins[MARK_MAX_BINS];
} Mark;

typedef struct {
    guint place;
    int joins; /* the earlier point of its line from which a stroke comes, or -1 */
    double value, low, high;
    Tone tone;
    bool hollow;
} Point;

typedef struct {
    char *name;
    GArray *points; /* Point */
} Line;

/* An upright line just before a place. */
typedef struct {
    guint place;
    Tone tone;
    char *label;
} Rule;

/* Lines over evenly spaced, named places. */
typedef struct {
    char *title;
    Quantity quantity;
    bool small;        /* one of several side by side, drawn only where a table says the same in text */
    GPtrArray *places; /* owned names */
    GPtrArray *lines;  /* Line */
    GArray *rules;     /* Rule */
} Chart;

Chart *chart_new(const char *title, Quantity quantity);
void chart_free(Chart *chart);
Line *chart_add_line(Chart *chart, const char *name);
void chart_add_rule(Chart *chart, guint place, Tone tone, const char *label);

static inline const Point *line_point(const Line *line, guint index)
{
    return &g_array_index(line->points, Point, index);
}

/* A box of a graph without cycles. */
typedef struct {
    char *name, *kind, *state;
    Tone tone;
    bool stacked;  /* it stands for several */
    GArray *needs; /* guint: earlier nodes */
} GraphNode;

void graph_node_free(void *data);
