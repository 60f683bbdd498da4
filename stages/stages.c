#include "stages/stages.h"

const Stage stage_generate = { "generate", .default_kind = "command" };
const Stage stage_ingest = { "ingest", .default_kind = "command" };
const Stage stage_calibrate = { "calibrate", .measures = true };
const Stage stage_time = { "time", .default_kind = "command", .measures = true };
const Stage stage_replay = { "replay", .default_kind = "command" };
const Stage stage_publish_gate = { "publish-gate" };
