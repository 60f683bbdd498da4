/* A summary's figures and verdicts in words. What is null gives "-" or nothing. */
#pragma once

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "stages/measure/judge/statistics.h"

ShortText wording_figure(double value, const char *unit);
/* Each takes an item of "comparisons", or NULL. */
ShortText wording_ratio(const Json *comparison);
ShortText wording_interval(const Json *comparison);
char *wording_verdict(const Json *comparison, bool is_claim);
/* One character of that height; a dot for 0. */
const char *wording_bar(double share);
/* A cell's "histogram" as a row of bars. */
char *wording_histogram(const Json *bins);

/* Each takes an item of "cells" or of "comparisons". */
Interval wording_bounds(const Json *item); /* its median time or its ratio; `item` may be NULL */
char *wording_estimate(const Json *item);  /* 1.058x (1.054 to 1.065) */
char *wording_name(const Json *item);      /* status: new / old */
char *wording_key(const Json *item);       /* unlike the name, it tells any two items apart */

char *wording_host(const Json *host);
