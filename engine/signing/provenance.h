/* What a campaign's runner signs: an in-toto statement with SLSA provenance. docs/audit.md describes it. */
#pragma once

#include "engine/signing/envelope.h"
#include "engine/store/tree.h"

#define PROVENANCE_FILE "provenance.json"

/* Gathers what the predicate says of the steps, as text: a tree would take several times the memory. */
typedef struct Provenance Provenance;

Provenance *provenance_new(void);
void provenance_free(Provenance *provenance);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Provenance, provenance_free)

/* `step` is as the record holds it. */
void provenance_add_step(Provenance *provenance, const Json *step);
/* A source, or what was ingested. False if that was listed already. */
bool provenance_add_dependency(Provenance *provenance, const char *name, const Digest *digest, bool folder);
/* The statement without its subjects. `record` needs no steps. */
Json *provenance_statement(const Provenance *provenance, const Json *record);
/* Hashes all that `folder` holds, and adds the signed statement to it. */
bool provenance_sign(const Provenance *provenance, const Json *record, const char *folder, const PrivateKey *key,
                     GError **error);

/* How the statement lists an entry of a hashed tree. NULL for a folder that its content stands for. */
Json *provenance_subject(const Tree *tree, size_t index, const Json *checkpoints);
/* What tells one subject from the others: its path, escaped as a URI if that is not UTF-8. */
const char *subject_name(const Json *subject);
/* See checkpoints.h; NULL for a small file. */
const Json *subject_checkpoints(const Json *subject);
/* Whether the statement has a file of that name and digest. */
bool statement_covers(const Json *statement, const char *name, const Digest *digest);
