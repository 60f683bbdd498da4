/* The core's own verbs. */
#pragma once

#include "engine/cli/cli.h"

extern const Verb verb_run, verb_check, verb_plan, verb_pin, verb_get, verb_report, verb_compare, verb_audit,
    verb_export, verb_reproduce, verb_keygen, verb_gc, verb_list, verb_init, verb_schema, verb_help;

/* The overview that `engine --help` prints. */
View *help_overview(const Registry *registry);
