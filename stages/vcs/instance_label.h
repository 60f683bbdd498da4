/* A short name for one instance of a step, where a table has a row or a column for each tier. */
#pragma once

#include "engine/kind.h"

/* The values of its axes, which are all that tells instances apart; a shape goes by its bare name. */
char *instance_label(const Finished *instance);
