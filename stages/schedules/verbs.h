#pragma once

#include "engine/cli/cli.h"

extern const Verb verb_cc;
extern const Document cc_document;
extern const Verb verb_explore;
