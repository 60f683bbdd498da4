/* Invented rows of a perfectly quiet host, for a test to spoil in one way. Subjects "old" and "new" run in cells
 * "first" and "second". */
#pragma once

#include "engine/base/files.h"
#include "stages/measure/judge/statistics.h"
#include "stages/measure/loop/metric.h"
#include "stages/measure/loop/rows.h"

#include "tests/unit/check.h"

#define SCENARIO_SEED 7
#define SOME_DIGEST "1111111111111111111111111111111111111111111111111111111111111111"
#define OTHER_DIGEST "2222222222222222222222222222222222222222222222222222222222222222"

G_GNUC_PRINTF(1, 2) static inline Json *json_of(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdelimit(g_strdup_vprintf(format, arguments), "'", '"');
    va_end(arguments);
    Json *value = cJSON_Parse(text);
    assert_non_null(value);
    return value;
}

/* Replaces the member at a dotted path with JSON in which ' stands for ". */
static inline void json_set(Json *root, const char *path, const char *value)
{
    g_auto(GStrv) parts = g_strsplit(path, ".", -1);
    char **part = parts;
    for (; part[1]; part++)
        root = cJSON_IsArray(root) ? cJSON_GetArrayItem(root, **part - '0') : (Json *)json_get(root, *part);
    cJSON_DeleteItemFromObjectCaseSensitive(root, *part);
    json_add(root, *part, json_of("%s", value));
}

static inline Json *quiet_policy(void)
{
    return json_of("{'name': 'any', 'min_runs': 10, 'max_median_floor': 0.1, 'max_cell_floor': 0.1,"
                   " 'max_noisy_cells': 0.1, 'max_load_per_core': 0.1, 'max_flush': 2500000,"
                   " 'min_small_files_per_second': 2000, 'physical_volume': true}");
}

static inline void scenario_add_round(Json *rows, const char *cell, int round, double new_over_old)
{
    const char *arms[] = { "old", "old_aa", "new", "new_aa" };
    for (size_t done = 0; done < G_N_ELEMENTS(arms); done++) {
        for (size_t i = done + 1; i < G_N_ELEMENTS(arms); i++) {
            Digest first = stats_order_key(SCENARIO_SEED, cell, round, arms[done]);
            Digest other = stats_order_key(SCENARIO_SEED, cell, round, arms[i]);
            const char *later = arms[done];
            if (memcmp(&other, &first, sizeof first) < 0) {
                arms[done] = arms[i];
                arms[i] = later;
            }
        }
        double wall_ns = (*arms[done] == 'n' ? new_over_old : 1) * (1000000 + 1000 * (double)done);
        json_add(rows, NULL,
                 json_of("{'row': 'run', 'cell': '%s', 'subject': '%.3s', 'arm': '%s', 'warmup': false, 'round': %d,"
                         " 'wall_ns': %.0f, 'cpu_ns': 900000, 'max_rss_bytes': 4096, 'oracle_ok': true,"
                         " 'load_per_core': 0.01}",
                         cell, arms[done], arms[done], round, wall_ns));
    }
}

/* The header is item 0, the probes are items 1 and 2, and the runs follow. */
static inline Json *scenario_rows(const char *purpose, int runs, double new_over_old)
{
    Json *rows = json_of(
        "[{'row': 'header', 'version': 1, 'purpose': '%s', 'kind': 'time/test', 'axes': {}, 'seed': %d, 'runs': %d,"
        "  'warmup': 0, 'calibration_rows_sha256': null, 'inputs': {'repo': '" SOME_DIGEST "'},"
        "  'programs': {'git': '" SOME_DIGEST "'}, 'facts': {'fixture_spec_sha256': '" SOME_DIGEST "'},"
        "  'host': {'runner': 'r', 'cpu': 'c', 'cpu_count': 2, 'memory_bytes': 1000000, 'kernel': 'k', 'volume': 'v',"
        "           'volume_kind': 'physical disk'},"
        "  'recipe_sha256': '" SOME_DIGEST "', 'metrics': [], 'judge': ['wall'],"
        "  'cells': [{'name': 'first', 'facts': {}}, {'name': 'second', 'facts': {}}],"
        "  'subjects': [{'name': 'old', 'facts': {'build': 1}}, {'name': 'new', 'facts': {'build': 2}}]},"
        " {'row': 'probe', 'when': 'start', 'load_per_core': 0, 'flush_ns': 1000000, 'small_files_per_second': 9000},"
        " {'row': 'probe', 'when': 'end', 'load_per_core': 0, 'flush_ns': 1000000, 'small_files_per_second': 9000}]",
        purpose, SCENARIO_SEED, runs);
    for (size_t i = 0; i < STANDARD_METRICS; i++)
        metric_add((Json *)json_get(rows->child, "metrics"), &standard_metrics[i]);
    for (int turn = 0; turn < 2 * runs; turn++)
        scenario_add_round(rows, turn < runs ? "first" : "second", turn % runs, new_over_old);
    return rows;
}

/* Adds the end row. */
static inline void scenario_write(const Json *rows, const char *path)
{
    unlink(path);
    g_autoptr(RowWriter) writer = row_writer_new(path, NULL);
    g_autoptr(Json) end = json_of("{'row': 'end', 'rows': %d}", json_length(rows));
    json_each (row, rows)
        assert_true(row_writer_add(writer, row, NULL));
    assert_true(row_writer_add(writer, end, NULL) && row_writer_finish(writer, NULL));
}

static inline int enter_scratch_folder(void **state)
{
    *state = g_dir_make_tmp("engine-test-XXXXXX", NULL);
    return *state ? chdir(*state) : -1;
}

static inline int leave_scratch_folder(void **state)
{
    g_autofree char *folder = *state;
    return chdir("/") == 0 && path_remove(folder, NULL) ? 0 : -1;
}

static inline void assert_mentions(const Json *value, const char *words)
{
    g_autofree char *text = json_print(value, JSON_LINE);
    if (!strstr(text, words))
        print_error("no '%s' in %s\n", words, text);
    assert_non_null(strstr(text, words));
}
