/* The two original stores, as a trace's header names them. */
#pragma once

typedef struct {
    const char *repo, *commit;
    const char *policy; /* its preset */
} Original;

/* The list ends with { 0 }. */
extern const Original originals[];

/* NULL if there is none. */
const Original *original_of_policy(const char *policy);
const Original *original_of_repo(const char *repo);
