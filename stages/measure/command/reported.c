#include "stages/measure/command/reported.h"

enum {
    MAX_OUTPUT_BYTES = 1 << 30,
    MAX_FIGURE_BYTES = 64,
};

const Field reported_fields[] = {
    { "pattern", FIELD_TEXT, "A Perl regular expression; its first group, or else all of it, is the number.",
      .required = true, .verbatim = true },
    { "unit", FIELD_TEXT, "A label, such as req/s.", .fallback = "" },
    { "better", FIELD_CHOICE, "Which way counts as faster.", .required = true, .choices = metric_directions },
    { 0 },
};

struct Reported {
    const Json *metrics;
    GPtrArray *patterns;
};

Reported *reported_new(const Json *metrics, GError **error)
{
    g_autoptr(Reported) reported = g_new(Reported, 1);
    *reported = (Reported){ metrics, g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref) };
    json_each (metric, metrics) {
        GRegex *pattern =
            g_regex_new(json_text(json_get(metric, "value"), "pattern"), G_REGEX_RAW | G_REGEX_MULTILINE, 0, error);
        if (!pattern) {
            fail_prefix(error, "metric '%s'", json_text(metric, "name"));
            return NULL;
        }
        g_ptr_array_add(reported->patterns, pattern);
    }
    return g_steal_pointer(&reported);
}

void reported_free(Reported *reported)
{
    g_ptr_array_unref(reported->patterns);
    g_free(reported);
}

void reported_add_metrics(const Reported *reported, Json *metrics)
{
    json_each (metric, reported->metrics) {
        const char *unit = json_text(json_get(metric, "value"), "unit");
        metric_add(metrics, &(Metric){ json_text(metric, "name"), unit, json_text(json_get(metric, "value"), "better"),
                                       "quantitative", "variable", .is_rate = g_str_has_suffix(unit, "/s") });
    }
}

/* Leaves `out_figure` NULL if nothing matches. */
static bool find_last(const GRegex *pattern, const char *path, char **out_figure, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    size_t size = file ? g_mapped_file_get_length(file) : 0;
    if (size > MAX_OUTPUT_BYTES)
        return fail(error, "the output is larger than the limit of %s", format_bytes(MAX_OUTPUT_BYTES).text);
    if (size == 0)
        return true;
    const char *text = g_mapped_file_get_contents(file);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GError) cause = NULL;
    int start = -1, end = -1;
    for (bool found = g_regex_match_full(pattern, text, (gssize)size, 0, 0, &match, &cause); found;
         found = g_match_info_next(match, &cause)) {
        int from = -1, to = -1;
        if (g_match_info_fetch_pos(match, MIN(g_regex_get_capture_count(pattern), 1), &from, &to) && to > from) {
            start = from;
            end = to;
        }
    }
    if (start >= 0)
        *out_figure = g_strstrip(g_strndup(text + start, (size_t)MIN(end - start, MAX_FIGURE_BYTES)));
    return !cause || fail(error, "%s", cause->message);
}

static bool read_figure(const GRegex *pattern, const char *output_path, const char *error_path, double *out_value,
                        GError **error)
{
    g_autofree char *figure = NULL;
    if (!find_last(pattern, output_path, &figure, error) ||
        (!figure && !find_last(pattern, error_path, &figure, error)))
        return false;
    if (!figure)
        return fail(error, "nothing in the output matches %s", g_regex_get_pattern(pattern));
    return (strlen(figure) < MAX_FIGURE_BYTES && parse_number(figure, out_value)) ||
           fail(error, "'%s' is not a plain number such as 1234.5; put a group round just that", figure);
}

void reported_read(const Reported *reported, const char *output_path, const char *error_path, Sample *sample)
{
    guint index = 0;
    json_each (metric, reported->metrics) {
        double value = 0;
        g_autoptr(GError) error = NULL;
        if (!read_figure(reported->patterns->pdata[index++], output_path, error_path, &value, &error)) {
            sample->error = g_strdup_printf("metric '%s': %s", json_text(metric, "name"), error->message);
            return;
        }
        sample_set(sample, json_text(metric, "name"), value);
    }
}
