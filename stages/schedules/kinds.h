/* The lane's kinds. docs/commit-stack.md describes them. */
#pragma once

#include "engine/kind.h"

extern const Kind kind_ingest_cc, kind_generate_schedules, kind_replay_schedule;
