/* `engine bisect`. bisection.h chooses the commits, and probe.h judges each. */
#pragma once

#include "engine/cli/cli.h"

extern const Verb verb_bisect;
extern const Document bisect_document;
