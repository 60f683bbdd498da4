/* The field sets of replay/command: which parts of a JSON output are compared, and how closely. */
#pragma once

#include "engine/manifest/field.h"

extern const Section command_field_sets_section;

typedef struct FieldSet FieldSet;

/* `entry` is a bound entry of that section, and is borrowed. */
FieldSet *field_set_new(const Json *entry, GError **error);
void field_set_free(FieldSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FieldSet, field_set_free)

/* The first divergence (divergence.h), in the golden's order, between two results of exact_json_parse; or NULL. Adds
 * to `compared` the values that it compared. Several threads may call it at once. */
Json *field_set_compare(FieldSet *set, const Json *golden, const Json *output, int64_t *compared);
/* Appends the paths to compare by which no value has been compared so far. */
void field_set_add_unused(const FieldSet *set, Json *paths);
