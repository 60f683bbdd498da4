/* time/function: times the cases of benchmark programs that link the library in harness/. */
#pragma once

#include "engine/kind.h"

extern const Kind kind_time_function;
