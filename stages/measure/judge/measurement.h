/* What the raw rows of one time or calibrate step say. The loop that writes rows and everyone who reads them later
 * build it in the same way, and it refuses rows that the loop could not have written. */
#pragma once

#include "stages/measure/loop/entrant.h"
#include "stages/measure/loop/metric.h"

#define TWIN_SUFFIX "_aa"
/* The name of a kind's only cell, which sentences and tables leave out. */
#define SOLE_CELL "command"

typedef struct {
    Json *header;
    Digest digest;                         /* of the file that it was read from */
    GPtrArray *cells, *subjects, *metrics; /* their objects in the header */
    GArray *judged;                        /* size_t: the metrics that get verdicts */
    Entrant *entrants;
    Json *probes;
    int64_t runs, runs_without_load;
    GArray *loads; /* double: the load round each run */

    int64_t rows;
    bool ended;
    GHashTable *cell_numbers, *subject_numbers, *metric_numbers;
    struct {
        size_t cell;
        int64_t turn; /* rounds so far, warm-up included */
        Digest order_key;
    } last;
} Measurement;

Measurement *measurement_new(void);
bool measurement_take_row(Measurement *measurement, const Json *row, GError **error);
Measurement *measurement_read(const char *path, GError **error);
void measurement_free(Measurement *measurement);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Measurement, measurement_free)

static inline Entrant *measurement_entrant(const Measurement *measurement, size_t cell, size_t subject)
{
    return &measurement->entrants[cell * measurement->subjects->len + subject];
}

static inline const char *name_at(const GPtrArray *cells_or_subjects, size_t index)
{
    return json_text(cells_or_subjects->pdata[index], "name");
}

/* NULL if there is no such cell or subject. */
const Entrant *measurement_find(const Measurement *measurement, const char *cell, const char *subject);

/* The subject with which the later ones are compared in this cell. */
size_t measurement_baseline(const Measurement *measurement, size_t cell);
/* The comparisons that the summary will hold, which is known before the first run. */
size_t measurement_comparisons(const Measurement *measurement);
/* The error level of each of their intervals. */
double measurement_level(const Measurement *measurement);

typedef struct {
    Interval log_ratio;
    double floor;
    Verdict verdict;      /* "faster" is better, whichever way the metric runs */
    const char *obstacle; /* why no number of rounds would give an interval, or NULL */
} Comparison;

/* Of a subject with the baseline. */
Comparison measurement_compare(const Measurement *measurement, size_t cell, size_t subject, size_t metric,
                               double level);

/* " in CELL", or nothing for SOLE_CELL. */
char *cell_phrase(const char *cell);
/* Adds an owned sentence for each subject that failed in a cell; `where` follows the cell's name. */
void measurement_list_failures(const Measurement *measurement, const char *where, GPtrArray *sentences);
