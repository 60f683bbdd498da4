/* Source lines and names for the addresses in a worker's report, from addr2line and nm. */
#pragma once

#include "engine/base/text.h"
#include "stages/schedules/protocol.h"

typedef struct Symbols Symbols;

/* Looks up every call stack of the report's trace, and `extra`. */
Symbols *symbols_new(const char *program, const WorkerReport *report, const CallStack *extra);
void symbols_free(Symbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbols, symbols_free)

/* "store.c:41 in commit" for each frame that is not the system's, innermost first; empty if there is no stack. Without
 * debug information, the innermost address. */
GPtrArray *symbols_places(const Symbols *symbols, const CallStack *stack);
/* The variable or function at an address, such as "forks+40", or NULL. */
char *symbols_name(Symbols *symbols, uint64_t address);
