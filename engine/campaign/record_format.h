/* The format of a campaign's record, and a reader that never holds all its steps whole. */
#pragma once

#include "engine/manifest/field.h"

extern const Document campaign_document;

/* Takes a step that has passed its check, and returns what is to stand for it. Steps come in their order. */
typedef struct {
    Json *(*reduce)(Json *taken_step, void *data);
    void *data;
} StepReducer;

/* As document_read, with each step reduced. */
Json *record_read_reduced(const char *path, const StepReducer *reducer, GError **error);

/* Whether it has no file in the campaign and judged no step, so that kept.h never looks at it. */
bool record_step_is_plain(const Json *step);
/* Leaves of a step what the report as text needs. */
Json *record_outline_step(Json *step);
