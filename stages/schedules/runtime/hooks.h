/* The functions that the program calls in place of libc's, and those that the compiler's instrumentation calls. */
#pragma once

#include "stages/schedules/runtime/runtime.h"

#include <dlfcn.h>

/* Weak, so that a program may define a function of the same name. All else in the runtime is made local. */
#define HOOK __attribute__((visibility("default"), weak))

/* Makes the hook save every register that its caller may be keeping a value in, right below its frame. */
#define CALLER                                                                                                         \
    ({                                                                                                                 \
        __builtin_unwind_init();                                                                                       \
        (Caller) __builtin_frame_address(0);                                                                           \
    })

/* libc's function of that name. */
#define REAL(name)                                                                                                     \
    ({                                                                                                                 \
        static void *found;                                                                                            \
        (typeof(&name))(found ? found : (found = dlsym(RTLD_NEXT, #name)));                                            \
    })

/* Looks up those that runs call, as a run's own look-up would be undone after it. */
void hooks_find_originals(void);

#define UNLESS_EXPLORED(name, ...)                                                                                     \
    if (UNLIKELY(!self))                                                                                               \
    return REAL(name)(__VA_ARGS__)
