/* Steps in a series of log ratios against one reference. docs/reports.md gives the method. */
#pragma once

#include "stages/measure/judge/statistics.h"

enum {
    CHANGE_BEFORE = 20,
    CHANGE_RECENT = 5,
    CHANGE_WINDOW = CHANGE_BEFORE + CHANGE_RECENT,
};

typedef struct {
    size_t first;  /* the first of the recent values */
    double larger; /* of the pairs of a recent and an earlier value, those where the recent is larger; a tie is half */
    double shift;  /* the recent median less the earlier */
    bool suspect;
} ChangeTest;

/* Of the CHANGE_WINDOW values that end before `end`. */
ChangeTest change_test(const double *log_ratios, size_t end);
/* Every suspect (ChangeTest) of one segment. One step raises several in a row, of which the clearest is kept. */
GArray *change_points(Values log_ratios);
