/* How a run keeps gc off the objects that it uses. It adds an object to its file of holds before it looks at or stores
 * that object, and gc reads all such files and frees objects under a lock that no run then shares. */
#pragma once

#include "engine/base/digest.h"

typedef struct Holds Holds;

/* Several processes may add to the same `path`. */
Holds *holds_open(const char *work, const char *path, GError **error);
void holds_free(Holds *holds);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Holds, holds_free)

/* From holds_enter or holds_add until holds_leave, gc waits. All three do nothing with NULL. */
void holds_enter(Holds *holds);
void holds_add(Holds *holds, const Digest *digest);
/* If the holds cannot be written, gc goes on waiting. */
void holds_leave(Holds *holds);

/* For gc: waits until no run is between those calls, and keeps them out until the descriptor is closed. -1 on error. */
int holds_exclude(const char *work, GError **error);
