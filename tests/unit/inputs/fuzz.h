/* One driver for the parsers of the core; fixtures/inputs/README.md describes its samples. */
#pragma once

#include "engine/base/json.h"

/* Puts the sample's file into a sound project and gives that to each command that reads it. Returns the highest exit
 * code, or -1 if the sample names no known file. */
int try_sample(const uint8_t *data, size_t size);
/* The sample with the sound content of its file, if it has none of its own. */
GString *complete_sample(const uint8_t *data, size_t size);
