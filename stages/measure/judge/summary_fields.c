/* The shape of a summary; summary.h declares it. */
#include "stages/measure/host/host.h"
#include "stages/measure/judge/summary.h"

static const Field text = { "text", FIELD_TEXT };
static const Field number = { "number", FIELD_NUMBER };
static const Field anything = { "value", FIELD_ANY };

static const Field figure_fields[] = {
    { "median", FIELD_NUMBER, "Null if no run measured it.", .required = true, .nullable = true },
    { "min", FIELD_NUMBER, "The least value.", .required = true, .nullable = true },
    { "max", FIELD_NUMBER, "The greatest value.", .required = true, .nullable = true },
    { "runs", FIELD_INT, "How many runs measured it.", .required = true },
    { "estimated", FIELD_BOOL, "Whether any value was scaled.", .required = true },
    { "reason", FIELD_TEXT, "Why a run has no value.", .required = true, .nullable = true },
    { 0 },
};

static const Field cell_fields[] = {
    { "cell", FIELD_TEXT, "What was run.", .required = true },
    { "subject", FIELD_TEXT, "By whom.", .required = true },
    { "runs", FIELD_INT, "Its samples; 0 if it was skipped or failed.", .required = true },
    { "median_ns", FIELD_NUMBER, "The median wall time.", .required = true, .nullable = true },
    { "ci_ns", FIELD_LIST, "Its 95% interval, which assumes a steady host.", .required = true, .nullable = true,
      .element = &number },
    { "mad_ns", FIELD_NUMBER, "The median distance from the median.", .required = true, .nullable = true },
    { "histogram", FIELD_LIST, "Runs in equal bins of log time, from its fastest run to its slowest.", .required = true,
      .element = &number },
    { "holds", FIELD_CHOICE, "Whether its figures are for a whole run or one iteration.", .required = true,
      .choices = (const char *const[]){ "total", "iteration", NULL } },
    { "mean_ns", FIELD_NUMBER, "The mean, which shows rare slow runs.", .required = true, .nullable = true },
    { "min_ns", FIELD_NUMBER, "The fastest run.", .required = true, .nullable = true },
    { "max_ns", FIELD_NUMBER, "The slowest run.", .required = true, .nullable = true },
    { "cpu_median_ns", FIELD_NUMBER, "The median of user plus system time.", .required = true, .nullable = true },
    { "max_rss_bytes", FIELD_INT, "The highest peak memory of any run.", .required = true, .nullable = true },
    { "floor", FIELD_NUMBER, "How far it and its twin may be apart, as a share.", .required = true, .nullable = true },
    { "calibration_floor", FIELD_NUMBER, "The same in the calibration.", .required = true, .nullable = true },
    { "mde", FIELD_NUMBER, "About the least slowdown of this subject that these rounds would show.", .required = true,
      .nullable = true },
    { "metrics", FIELD_MAP, "Each metric beyond the standard three: a figure or a reason.", .required = true,
      .element = &(const Field){ "figure", FIELD_OBJECT, .fields = figure_fields } },
    { "stamps", FIELD_MAP, "How it was measured: each key's different values.", .required = true,
      .element = &(const Field){ "values", FIELD_LIST, .element = &text } },
    { "notes", FIELD_LIST, "Warnings from its runs.", .required = true, .element = &text },
    { "oracle_ok", FIELD_BOOL, "False if a run or its oracle failed; null if any run went unchecked.", .required = true,
      .nullable = true },
    { "oracle_reader", FIELD_TEXT, "What the oracle read.", .required = true, .nullable = true },
    { "oracle_note", FIELD_TEXT, "Why it failed or could not read.", .required = true, .nullable = true },
    { "skip_reason", FIELD_TEXT, "Why it was not run.", .required = true, .nullable = true },
    { "error", FIELD_TEXT, "How it failed.", .required = true, .nullable = true },
    { "facts", FIELD_MAP, "What the kind says of the cell.", .required = true, .element = &anything },
    { 0 },
};

static const Field comparison_fields[] = {
    { "cell", FIELD_TEXT, "What was run.", .required = true },
    { "subject", FIELD_TEXT, "The numerator.", .required = true },
    { "baseline", FIELD_TEXT, "The denominator.", .required = true },
    { "metric", FIELD_TEXT, "What is compared.", .required = true },
    { "better", FIELD_CHOICE, "Which way of the ratio is called faster.", .required = true,
      .choices = metric_directions },
    { "ratio", FIELD_NUMBER, "The median of the rounds' ratios.", .required = true, .nullable = true },
    { "ci", FIELD_LIST, "The interval from which the verdict comes.", .required = true, .nullable = true,
      .element = &number },
    { "floor", FIELD_NUMBER, "The larger of the two subjects' floors.", .required = true, .nullable = true },
    { "mde", FIELD_NUMBER, "About the least slowdown that would be called slower.", .required = true,
      .nullable = true },
    { "verdict", FIELD_CHOICE, "A claim only if the summary is claim_eligible.", .required = true,
      .choices = (const char *const[]){ "faster", "slower", "same", "unresolved", NULL } },
    { "reason", FIELD_TEXT, "Why there is no interval.", .required = true, .nullable = true },
    { 0 },
};

static const Field summary_fields[] = {
    { "version", FIELD_INT, "The version of this format.", .required = true },
    { "axes", FIELD_MAP, "The step's axes.", .required = true, .element = &text },
    { "evidence_class", FIELD_CHOICE, "What the host was shown to be.", .required = true, .choices = evidence_classes },
    { "claim_eligible", FIELD_BOOL, "A calibrated class, and no failed run or oracle.", .required = true },
    { "reasons", FIELD_LIST, "Why it is not claim_eligible.", .required = true, .element = &text },
    { "notes", FIELD_LIST, "What these rounds cannot show.", .required = true, .element = &text },
    { "rows_sha256", FIELD_DIGEST, "The raw rows from which all else here follows.", .required = true },
    { "seed", FIELD_INT, "Decided the order within each round.", .required = true },
    { "level", FIELD_NUMBER, "The error level of each comparison's interval.", .required = true },
    { "baseline_per_cell", FIELD_BOOL, "Whether cells have subjects, and so baselines, of their own.",
      .required = true },
    { "host", FIELD_OBJECT, "Where it was measured.", .required = true, .fields = host_fields },
    { "facts", FIELD_MAP, "What the kind says of the whole step.", .required = true, .element = &anything },
    { "metrics", FIELD_LIST, "What runs were measured by.", .required = true,
      .element = &(const Field){ "metric", FIELD_OBJECT, .fields = metric_fields } },
    { "subjects", FIELD_LIST, "The name and facts of each subject.", .required = true, .element = &anything },
    { "cells", FIELD_LIST, "Each subject in each cell, without twins.", .required = true,
      .element = &(const Field){ "cell", FIELD_OBJECT, .fields = cell_fields } },
    { "comparisons", FIELD_LIST, "Each subject against the baseline, where neither was skipped.", .required = true,
      .element = &(const Field){ "comparison", FIELD_OBJECT, .fields = comparison_fields } },
    { 0 },
};

const Document summary_document = {
    .name = "summary",
    .help = "summary.json, the results of a time step.",
    .version = 1,
    .value = &(const Field){ "summary", FIELD_OBJECT, .fields = summary_fields },
};
