/* The six stages, and the kinds that belong to no lane. */
#pragma once

#include "engine/kind.h"

extern const Stage stage_generate, stage_ingest, stage_calibrate, stage_time, stage_replay, stage_publish_gate;

extern const Kind kind_generate_command, kind_ingest_command, kind_replay_command;
