#include "stages/measure/loop/metric.h"

const char *const metric_directions[] = { "lower", "higher", NULL };

const Field metric_fields[] = {
    { "name", FIELD_TEXT, "What rows and `judge` call it.", .required = true },
    { "unit", FIELD_TEXT, "A label; values are never scaled in files.", .required = true },
    { "better", FIELD_CHOICE, "Which way counts as faster.", .required = true, .choices = metric_directions },
    { "class", FIELD_CHOICE, "Whether it measures, or only explains.", .required = true,
      .choices = (const char *const[]){ "quantitative", "diagnostic", NULL } },
    { "stability", FIELD_CHOICE, "'exact' is neither sampled nor scaled; 'advisory' never gets a verdict.",
      .required = true, .choices = (const char *const[]){ "exact", "variable", "advisory", NULL } },
    { "mode", FIELD_CHOICE, "An amount a second, or a level.", .required = true,
      .choices = (const char *const[]){ "rate", "level", NULL } },
    { "pass", FIELD_CHOICE, "Whether it comes from the timed run or from another.", .required = true,
      .choices = (const char *const[]){ "timing", "counting", NULL } },
    { 0 },
};

const Metric standard_metrics[STANDARD_METRICS] = {
    [METRIC_WALL] = { "wall", "ns", "lower", "quantitative", "variable" },
    [METRIC_CPU] = { "cpu", "ns", "lower", "quantitative", "variable" },
    [METRIC_MAX_RSS] = { "max_rss", "bytes", "lower", "quantitative", "variable" },
};

void metric_add(Json *metrics, const Metric *metric)
{
    Json *described = json_add_object(metrics, NULL);
    json_add_text(described, "name", metric->name);
    json_add_text(described, "unit", metric->unit);
    json_add_text(described, "better", metric->better);
    json_add_text(described, "class", metric->class);
    json_add_text(described, "stability", metric->stability);
    json_add_text(described, "mode", metric->is_rate ? "rate" : "level");
    json_add_text(described, "pass", metric->counted ? "counting" : "timing");
}
