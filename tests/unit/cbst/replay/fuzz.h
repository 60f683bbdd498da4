#pragma once

#include "engine/base/json.h"

/* Replays the bytes on the model in this process, and returns the mismatches. From a side file's magic on, they are the
 * side file. */
Json *replay_bytes(const uint8_t *data, size_t size);
