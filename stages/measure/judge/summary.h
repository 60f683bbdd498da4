/* The summary of a time step. All of it follows from the raw rows, its own and its calibration's. */
#pragma once

#include "stages/measure/judge/evidence.h"

/* The reason of a metric that belongs to other cells. */
#define SUMMARY_NOT_REPORTED "no run reported it"

extern const Document summary_document;

Json *summary_derive(const Measurement *run, Backing backing);
/* What `runs` fixed rounds cannot show of its comparisons, as a sentence; NULL if they are enough, or 0. */
char *summary_warn_of_rounds(const Measurement *run, int64_t runs);
