/* Puts the writable memory of the program and of all its libraries back as it was. The memory is write-protected, so
 * only pages that some run has written are ever copied. */
#pragma once

#include "stages/schedules/runtime/runtime.h"

/* Notes the memory to restore: whatever is mapped now. */
void restore_find_regions(void);
void restore_take_snapshot(void);
void restore_memory(void);
/* For the fault handler: whether this was a first write to a page, which can now be repeated. */
bool restore_note_write(void *address);
