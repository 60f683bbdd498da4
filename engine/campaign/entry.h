/* The rows of a report for programs: each is a line of CSV, and most are a case of JUnit. */
#pragma once

#include "engine/campaign/view.h"

typedef enum {
    CASE_NONE, /* a figure that is no test */
    CASE_PASSED,
    CASE_SKIPPED,
    CASE_FAILED,
} CaseResult;

/* Any text may be NULL, and any number NAN. */
typedef struct {
    const char *type; /* ENTRY_RATIO, "step", "figure" */
    const char *step; /* the instance's id */
    const char *cell, *subject, *baseline, *metric, *unit;
    double runs, value, low, high, floor, mde;
    const char *verdict;        /* one word; the formats add that it is no claim */
    const char *evidence_class; /* with it, `claim_eligible` counts */
    bool claim_eligible;
    const char *note;

    const char *name;    /* for people */
    const char *wording; /* the result for people, marked if it is no claim */
    const char *log;     /* the end of what a failed step printed */
    Tone tone;
    CaseResult result;
} Entry;

#define ENTRY_RATIO "ratio"
#define ENTRY_STEP "step"

/* One whose numbers are all unknown. */
Entry entry_new(const char *type, const char *step);
/* Copies it into the view's "entries", as an object with the same members. */
void view_add_entry(View *view, const Entry *entry);

/* What a view's entries say of their evidence. */
typedef struct {
    char *classes; /* each once, joined by commas; NULL if there is none */
    bool has_claims, lacks_claims;
} EntryEvidence;

EntryEvidence entries_evidence(const View *view);
void entry_evidence_clear(EntryEvidence *evidence);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EntryEvidence, entry_evidence_clear)

/* The columns of CSV, NULL-terminated. */
extern const char *const entry_columns[];
