/* A logarithmic axis that holds what is drawn on it, with round values as ticks. */
#pragma once

#include "engine/campaign/view.h"

enum {
    AXIS_MAX_TICKS = 5,
};

typedef struct {
    Quantity quantity;
    double least, most;
    double ticks[AXIS_MAX_TICKS];
    size_t tick_count;
} Axis;

Axis axis_of_column(const Block *table, guint column);
Axis axis_of_chart(const Chart *chart, bool with_intervals);
/* From 0 to 1; what lies beyond an end is at that end. */
double axis_share(const Axis *axis, double value);
ShortText axis_label(const Axis *axis, double value);
