/* time/cbst: the operations of CBST stores, side by side. Each run is a process of the worker in timing/. */
#pragma once

#include "engine/kind.h"

#define CBST_TIMER "libexec/engine/engine-cbst-timer"

extern const Kind kind_time_cbst;
