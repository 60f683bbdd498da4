/* A summary's figures and verdicts in words. What is null gives "-" or nothing. */
#pragma once

#include "engine/base/json.h"
#include "engine/base/text.h"

ShortText wording_figure(double value, const char *unit);
/* Each takes an item of "comparisons", or NULL. */
ShortText wording_ratio(const Json *comparison);
ShortText wording_interval(const Json *comparison);
char *wording_verdict(const Json *comparison, bool is_claim);
/* A cell's "histogram" as a row of bars. */
char *wording_histogram(const Json *bins);
