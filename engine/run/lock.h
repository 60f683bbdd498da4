/* NAME.lock: the pinned output digests of a manifest's deterministic steps. */
#pragma once

#include "engine/manifest/field.h"

typedef struct Lock Lock;

extern const Document lock_document;

char *lock_path(const char *manifest_path);

Lock *lock_new(void);
/* Leaves `out_lock` NULL if there is no such file. */
bool lock_read(const char *path, Lock **out_lock, GError **error);
bool lock_write(const Lock *lock, const char *path, GError **error);
void lock_free(Lock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lock, lock_free)

/* Returns the object to which the caller adds a digest for each output. */
Json *lock_add(Lock *lock, const char *id, const Digest *pin_key);
bool lock_key(const Lock *lock, const char *id, Digest *out_pin_key);
const Json *lock_outputs(const Lock *lock, const char *id);
