/* libc's functions that use the program's memory, or state of their own, where the compiler cannot see it. The linker
 * wraps each one that is named here, in the program's code alone. */
#include "stages/schedules/runtime/hooks.h"

#include "stages/schedules/runtime/memory.h"
#include "stages/schedules/runtime/run.h"
#include "stages/schedules/runtime/spin.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier, clang-analyzer-security.insecureAPI.*) */

static void reads(const void *address, size_t size, Caller caller)
{
    if (size)
        memory_access(address, size, ACCESS_READ, true, caller);
}

static void writes(void *address, size_t size, Caller caller)
{
    if (size)
        memory_access(address, size, ACCESS_WRITE, true, caller);
}

static size_t reads_text(const char *text, size_t most, Caller caller)
{
    size_t length = strnlen(text, most);
    reads(text, length + (length < most), caller);
    return length;
}

static void compares(const char *left, const char *right, size_t most, Caller caller)
{
    size_t size = 0;
    while (size < most && (size == 0 || (left[size - 1] && left[size - 1] == right[size - 1])))
        size++;
    reads(left, size, caller);
    reads(right, size, caller);
}

/* The order of calls that share hidden state matters, so each is a step on it. */
static void uses_state(const void *state, Caller caller)
{
    op_begin(OP_CALL, state, caller);
    run_step(caller);
    spin_note_effect(self);
}

static void uses_stream(FILE *stream, Caller caller)
{
    if (stream != stdout && stream != stderr)
        uses_state(stream, caller);
}

#define WRAP(Result, name, parameters, arguments, effects)                                                             \
    HOOK Result __wrap_##name parameters                                                                               \
    {                                                                                                                  \
        Caller caller = CALLER;                                                                                        \
        if (self)                                                                                                      \
            effects;                                                                                                   \
        return (name)arguments;                                                                                        \
    }

#define IN_LIBC uses_state((void *)LIBC_ADDRESS, caller)

/* clang-format off */
WRAP(void *, memcpy, (void *to, const void *from, size_t size), (to, from, size),
     (reads(from, size, caller), writes(to, size, caller)))
WRAP(void *, memmove, (void *to, const void *from, size_t size), (to, from, size),
     (reads(from, size, caller), writes(to, size, caller)))
WRAP(void *, memset, (void *to, int byte, size_t size), (to, byte, size), writes(to, size, caller))
WRAP(int, memcmp, (const void *left, const void *right, size_t size), (left, right, size),
     (reads(left, size, caller), reads(right, size, caller)))
WRAP(size_t, strlen, (const char *text), (text), reads_text(text, PTRDIFF_MAX, caller))
WRAP(char *, strdup, (const char *text), (text), reads_text(text, PTRDIFF_MAX, caller))
WRAP(char *, strchr, (const char *text, int byte), (text, byte), reads(text, strchrnul(text, byte) - text + 1, caller))
WRAP(int, strcmp, (const char *left, const char *right), (left, right), compares(left, right, PTRDIFF_MAX, caller))
WRAP(int, strncmp, (const char *left, const char *right, size_t most), (left, right, most),
     compares(left, right, most, caller))
WRAP(char *, strcpy, (char *to, const char *from), (to, from), writes(to, reads_text(from, PTRDIFF_MAX, caller) + 1, caller))
WRAP(char *, strncpy, (char *to, const char *from, size_t size), (to, from, size),
     (reads_text(from, size, caller), writes(to, size, caller)))
WRAP(char *, strcat, (char *to, const char *from), (to, from),
     writes(to + reads_text(to, PTRDIFF_MAX, caller), reads_text(from, PTRDIFF_MAX, caller) + 1, caller))
WRAP(void, qsort, (void *items, size_t count, size_t size, __compar_fn_t compare), (items, count, size, compare),
     writes(items, count * size, caller))
WRAP(int, rand, (void), (), IN_LIBC)
WRAP(long, random, (void), (), IN_LIBC)
WRAP(long, lrand48, (void), (), IN_LIBC)
WRAP(double, drand48, (void), (), IN_LIBC)
WRAP(void, srand, (unsigned seed), (seed), IN_LIBC)
WRAP(void, srandom, (unsigned seed), (seed), IN_LIBC)
WRAP(void, srand48, (long seed), (seed), IN_LIBC)
WRAP(int, rand_r, (unsigned *seed), (seed), memory_access(seed, sizeof *seed, ACCESS_WRITE, false, caller))
WRAP(char *, strtok, (char *text, const char *separators), (text, separators), IN_LIBC)
WRAP(char *, getenv, (const char *name), (name), IN_LIBC)
WRAP(int, setenv, (const char *name, const char *value, int replace), (name, value, replace), IN_LIBC)
WRAP(int, fputs, (const char *text, FILE *stream), (text, stream), uses_stream(stream, caller))
WRAP(int, fputc, (int byte, FILE *stream), (byte, stream), uses_stream(stream, caller))
WRAP(int, fgetc, (FILE *stream), (stream), uses_stream(stream, caller))
WRAP(int, fflush, (FILE *stream), (stream), stream ? uses_stream(stream, caller) : (void)0)
WRAP(char *, fgets, (char *to, int size, FILE *stream), (to, size, stream), uses_stream(stream, caller))
WRAP(size_t, fwrite, (const void *from, size_t size, size_t count, FILE *stream), (from, size, count, stream),
     (uses_stream(stream, caller), reads(from, size * count, caller)))
WRAP(size_t, fread, (void *to, size_t size, size_t count, FILE *stream), (to, size, count, stream),
     (uses_stream(stream, caller), writes(to, size * count, caller)))
/* clang-format on */

static int print_to(char *to, size_t size, const char *format, va_list arguments, Caller caller)
{
    if (self && size) {
        va_list copy;
        va_copy(copy, arguments);
        size_t needed = vsnprintf(NULL, 0, format, copy) + 1L;
        va_end(copy);
        writes(to, needed < size ? needed : size, caller);
    }
    return vsnprintf(to, size, format, arguments);
}

#define WRAP_PRINTF(name, parameters, call)                                                                            \
    HOOK int __wrap_##name parameters                                                                                  \
    {                                                                                                                  \
        Caller caller = CALLER;                                                                                        \
        va_list arguments;                                                                                             \
        va_start(arguments, format);                                                                                   \
        int length = call;                                                                                             \
        va_end(arguments);                                                                                             \
        return length;                                                                                                 \
    }

/* clang-format off */
WRAP_PRINTF(snprintf, (char *to, size_t size, const char *format, ...), print_to(to, size, format, arguments, caller))
WRAP_PRINTF(sprintf, (char *to, const char *format, ...), print_to(to, INT32_MAX, format, arguments, caller))
WRAP_PRINTF(fprintf, (FILE *stream, const char *format, ...),
            (self ? uses_stream(stream, caller) : (void)0, vfprintf(stream, format, arguments)))
/* clang-format on */

/* NOLINTEND(bugprone-reserved-identifier, clang-analyzer-security.insecureAPI.*) */
