/* The files and folders that a campaign's record names by digest, wherever they lie now. */
#pragma once

#include "engine/campaign/campaign.h"

typedef enum {
    HOLDING_SOURCE,       /* a path that a step took */
    HOLDING_TOOL,         /* a program in the project */
    HOLDING_INGESTED,     /* the output of a step that read outside the store, such as a revision */
    HOLDING_UNREPEATABLE, /* another output that is not deterministic */
    HOLDING_REPEATABLE,
    HOLDING_LOG,
} HoldingRole;

/* Its texts are borrowed from the record. */
typedef struct {
    HoldingRole role;
    const Json *step; /* NULL for a tool */
    const char *name;
    const char *path; /* of the campaign's own copy of an output or log; or NULL */
    Artifact artifact;
} Holding;

/* One for each mention, in the record's order. */
GArray *holdings_list(const Json *record);
/* From an output, or from an input of an identity. */
bool holdings_artifact(const Json *input, Artifact *out_artifact);
/* What the step took as that input, if it is a source. The size is not known. */
bool holdings_source(const Json *step, const char *input, Artifact *out_artifact);

/* Whether no run could make it again, so that every bundle has it. */
static inline bool holding_is_essential(const Holding *holding)
{
    return holding->role < HOLDING_REPEATABLE;
}

/* "output 'rows'", "source 'text'". */
char *holding_describe(const Holding *holding);
