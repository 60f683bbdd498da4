/* What the raw rows of one time or calibrate step say. The loop that writes rows and everyone who reads them later
 * build it in the same way, and it refuses rows that the loop could not have written. */
#pragma once

#include "engine/base/json.h"
#include "stages/measure/statistics.h"

#define TWIN_SUFFIX "_aa"

typedef struct {
    GArray *wall_ns, *cpu_ns; /* double, by round */
    int64_t warmups;
} Series;

/* One subject in one cell. */
typedef struct {
    Series own, twin;
    double max_rss_bytes;
    char *skip_reason;
    char *failure;  /* the first run or oracle that failed; then it has no figures */
    bool unchecked; /* some run had no oracle, or one that could not read */
    char *oracle_reader, *oracle_note;
} Entrant;

typedef struct {
    Json *header;
    Digest digest;               /* of the file that it was read from */
    GPtrArray *cells, *subjects; /* their objects in the header */
    Entrant *entrants;
    Json *probes;
    int64_t runs, runs_without_load;
    GArray *loads; /* double: the load round each run */

    int64_t rows;
    bool ended;
    GHashTable *cell_numbers, *subject_numbers;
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

static inline bool entrant_is_sound(const Entrant *entrant)
{
    return !entrant->skip_reason && !entrant->failure;
}

static inline Values values_of(const GArray *array)
{
    return (Values){ (const double *)(const void *)array->data, array->len };
}

/* As a logarithm; NAN if it has none. */
double entrant_floor(const Entrant *entrant);

/* The comparisons that the summary will hold, which is known before the first run. */
size_t measurement_comparisons(const Measurement *measurement);
/* The error level of each of their intervals. */
double measurement_level(const Measurement *measurement);

typedef struct {
    Interval log_ratio;
    double floor;
    Verdict verdict;
} Comparison;

/* Of a subject with the baseline; both must be sound. */
Comparison measurement_compare(const Measurement *measurement, size_t cell, size_t subject, double level);

/* Adds an owned sentence for each subject that failed in a cell; `where` follows the cell's name. */
void measurement_list_failures(const Measurement *measurement, const char *where, GPtrArray *sentences);
