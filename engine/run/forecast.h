/* What a run would do and why, found without running anything. */
#pragma once

#include "engine/run/run.h"

extern const Document forecast_document;

Json *forecast_new(Run *run, GError **error);
