/* Lists of processors, as taskset writes them: 2 or 0-3,8. */
#pragma once

#include "engine/base/error.h"

#include <sched.h>

bool cpus_parse(const char *text, cpu_set_t *out_cpus, GError **error);
