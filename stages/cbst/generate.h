/* generate/cbst-trace: a seeded workload, recorded from the host model. */
#pragma once

#include "engine/kind.h"

extern const Kind kind_cbst_trace;
