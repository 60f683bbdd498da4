/* The shape of a history; history.h declares it. */
#include "stages/measure/judge/policy.h"
#include "stages/measure/loop/metric.h"
#include "stages/measure/report/history.h"

static const Field number = { "number", FIELD_NUMBER };

static const Field commit_fields[] = {
    { "revision", FIELD_TEXT, "What the manifest asked for.", .required = true },
    { "commit", FIELD_TEXT, "The id that it resolved to.", .required = true },
    { 0 },
};

static const Field point_fields[] = {
    { "campaign", FIELD_TEXT, "The campaign's id.", .required = true },
    { "started", FIELD_TEXT, "RFC 3339, in UTC.", .required = true },
    { "status", FIELD_TEXT, "How the campaign ended.", .required = true },
    { "commits", FIELD_LIST, "Those that the step's inputs were made from, if any.",
      .element = &(const Field){ "commit", FIELD_OBJECT, .fields = commit_fields } },
    { "segment", FIELD_INT, "From 0. Points of one segment have the same host, fixture and reference.",
      .required = true },
    { "starts_segment", FIELD_TEXT, "Why a new one starts here." },
    { "ratio", FIELD_NUMBER, "In a series with a baseline; this and the next are as in the summary." },
    { "ci", FIELD_LIST, "Its interval.", .nullable = true, .element = &number },
    { "mde", FIELD_NUMBER, "About the least slowdown that would be called slower.", .nullable = true },
    { "verdict", FIELD_TEXT, "A claim only if the point is claim_eligible." },
    { "reason", FIELD_TEXT, "Why there is no interval.", .nullable = true },
    { "median_ns", FIELD_NUMBER, "In a series without a baseline." },
    { "ci_ns", FIELD_LIST, "Its interval.", .nullable = true, .element = &number },
    { "floor", FIELD_NUMBER, "How far identical twins may be apart.", .required = true, .nullable = true },
    { "evidence_class", FIELD_CHOICE, "What the host was shown to be.", .required = true, .choices = evidence_classes },
    { "claim_eligible", FIELD_BOOL, "A calibrated class, and no failed run or oracle.", .required = true },
    { 0 },
};

static const Field suspect_fields[] = {
    { "before", FIELD_TEXT, "The last campaign before the step.", .required = true },
    { "campaign", FIELD_TEXT, "The first after it.", .required = true },
    { "started", FIELD_TEXT, "When that one started.", .required = true },
    { "shift", FIELD_NUMBER, "The median of the 5 ratios from there on, over that of the 20 before.",
      .required = true },
    { "u", FIELD_NUMBER, "Of the 100 pairs of those, how many have the later ratio larger.", .required = true },
    { "worse", FIELD_BOOL, "Whether the metric went its worse way.", .required = true },
    { 0 },
};

static const Field series_fields[] = {
    { "step", FIELD_TEXT, "The time step and its axes.", .required = true },
    { "cell", FIELD_TEXT, "What was run.", .required = true },
    { "subject", FIELD_TEXT, "By whom.", .required = true },
    { "baseline", FIELD_TEXT, "The reference; null for the wall times of a step that compares nothing.",
      .required = true, .nullable = true },
    { "metric", FIELD_TEXT, "What is compared.", .required = true, .nullable = true },
    { "better", FIELD_CHOICE, "Which way of the ratio is better.", .required = true, .nullable = true,
      .choices = metric_directions },
    { "suspects", FIELD_LIST, "Suspected change points, which are no claim.", .required = true,
      .element = &(const Field){ "suspect", FIELD_OBJECT, .fields = suspect_fields } },
    { "points", FIELD_LIST, "The oldest first.", .required = true,
      .element = &(const Field){ "point", FIELD_OBJECT, .fields = point_fields } },
    { 0 },
};

static const Field left_out_fields[] = {
    { "campaign", FIELD_TEXT, "Its folder's name.", .required = true },
    { "reason", FIELD_TEXT, "Why it is not sound.", .required = true },
    { 0 },
};

static const Field history_fields[] = {
    { "version", FIELD_INT, "The version of this format.", .required = true },
    { "name", FIELD_TEXT, "The campaigns' name.", .required = true },
    { "campaigns", FIELD_INT, "How many were read.", .required = true },
    { "untrusted", FIELD_INT, "Those of them that no trusted key signed, and that were recomputed.", .required = true },
    { "left_out", FIELD_LIST, "The others.", .required = true,
      .element = &(const Field){ "campaign", FIELD_OBJECT, .fields = left_out_fields } },
    { "series", FIELD_LIST, "One for each comparison.", .required = true,
      .element = &(const Field){ "series", FIELD_OBJECT, .fields = series_fields } },
    { 0 },
};

const Document history_document = {
    .name = "history",
    .help = "What `engine history --json` prints.",
    .version = 1,
    .value = &(const Field){ "history", FIELD_OBJECT, .fields = history_fields },
};
