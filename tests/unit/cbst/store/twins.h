/* One tree in the host model and in a store under test, which get the same operations. */
#pragma once

#include <engine/cbst_store.h>
#include <glib.h>

typedef struct {
    const EngineCbstStore *table;
    void *store, *tree;
} Twin;

typedef struct {
    Twin model, tested;
    EngineCbstResult result; /* the tested store's, of the last operation, without its mapping */
    GArray *records, *rows;  /* the model's, as of the last twins_compare */
} Twins;

extern const EngineCbstPolicy twins_presets[3]; /* escher_gpu, mosp_escher, dyng_default */

/* `name` is cpu, cuda or lanes. Returns NULL if that store was not built or has no device. */
Twins *twins_open(const char *name, EngineCbstMessage *error);
void twins_close(Twins *twins);
/* Replaces the tree. */
void twins_plant(Twins *twins, const EngineCbstPolicy *policy, int32_t capacity, int32_t alignment);

/* The caller frees the result's mapping. */
EngineCbstResult twin_apply(const Twin *twin, const EngineCbstOp *op);

/* Each returns the first difference, for the caller to free, or NULL. twins_follow applies to the model what the
 * tested store has answered with `actual`, and frees that mapping. */
char *twins_follow(Twins *twins, const EngineCbstOp *op, EngineCbstResult actual);
char *twins_apply(Twins *twins, const EngineCbstOp *op);
char *twins_compare(Twins *twins);

/* Arrays of int32_t. */
GArray *ints_new(void);
void ints_add(GArray *ints, int32_t value);
EngineCbstArray ints_view(const GArray *ints);
