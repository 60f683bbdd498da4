/* libc's functions that use the program's memory, or state of their own, where the compiler cannot see it. The linker
 * wraps each one that is named here, in the program's code alone. */
#include "stages/schedules/runtime/hooks.h"

#include "stages/schedules/runtime/locks.h"
#include "stages/schedules/runtime/memory.h"
#include "stages/schedules/runtime/run.h"
#include "stages/schedules/runtime/spin.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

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

/* For a function whose result is in a buffer of libc's. */
static void overwrites_result(Caller caller)
{
    uses_state((void *)LIBC_ADDRESS, caller);
    static char libc_time_buffer;
    writes(&libc_time_buffer, 1, caller);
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
WRAP(char *, strrchr, (const char *text, int byte), (text, byte), reads_text(text, PTRDIFF_MAX, caller))
WRAP(char *, strstr, (const char *text, const char *part), (text, part),
     (reads_text(text, PTRDIFF_MAX, caller), reads_text(part, PTRDIFF_MAX, caller)))
WRAP(size_t, strnlen, (const char *text, size_t most), (text, most), reads_text(text, most, caller))
WRAP(char *, strndup, (const char *text, size_t most), (text, most), reads_text(text, most, caller))
WRAP(void *, memchr, (const void *from, int byte, size_t size), (from, byte, size),
     reads(from, memchr(from, byte, size) ? (size_t)((char *)memchr(from, byte, size) - (char *)from) + 1 : size, caller))
WRAP(int, atoi, (const char *text), (text), reads(text, 1, caller))
WRAP(long, atol, (const char *text), (text), reads(text, 1, caller))
WRAP(long, strtol, (const char *text, char **end, int base), (text, end, base), reads(text, 1, caller))
WRAP(unsigned long, strtoul, (const char *text, char **end, int base), (text, end, base), reads(text, 1, caller))
WRAP(double, strtod, (const char *text, char **end), (text, end), reads(text, 1, caller))
WRAP(int, puts, (const char *text), (text), reads_text(text, PTRDIFF_MAX, caller))
WRAP(struct tm *, gmtime, (const time_t *time), (time), overwrites_result(caller))
WRAP(struct tm *, localtime, (const time_t *time), (time), overwrites_result(caller))
WRAP(char *, ctime, (const time_t *time), (time), overwrites_result(caller))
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
WRAP(int, fputs, (const char *text, FILE *stream), (text, stream),
     (uses_stream(stream, caller), reads_text(text, PTRDIFF_MAX, caller)))
WRAP(int, fputc, (int byte, FILE *stream), (byte, stream), uses_stream(stream, caller))
WRAP(int, fgetc, (FILE *stream), (stream), uses_stream(stream, caller))
WRAP(int, fflush, (FILE *stream), (stream), stream ? uses_stream(stream, caller) : (void)0)
WRAP(char *, fgets, (char *to, int size, FILE *stream), (to, size, stream), uses_stream(stream, caller))
WRAP(size_t, fwrite, (const void *from, size_t size, size_t count, FILE *stream), (from, size, count, stream),
     (uses_stream(stream, caller), reads(from, size * count, caller)))
WRAP(size_t, fread, (void *to, size_t size, size_t count, FILE *stream), (to, size, count, stream),
     (uses_stream(stream, caller), writes(to, size * count, caller)))
/* clang-format on */

/* The texts that a format prints, as far as it keeps to the usual conversions. */
static void reads_printed(const char *format, va_list original, Caller caller)
{
    va_list arguments;
    va_copy(arguments, original);
    for (const char *at = format; self && (at = strchr(at, '%')); at++) {
        size_t most = PTRDIFF_MAX;
        for (at++; *at && strchr("0123456789-+ #'.*hlzjt", *at); at++) {
            long number = *at == '*' ? va_arg(arguments, int) : *at == '.' ? strtol(at + 1, NULL, 10) : 0;
            if (*at == '.' || (*at == '*' && at[-1] == '.'))
                most = number < 0 ? PTRDIFF_MAX : (size_t)number;
        }
        if (!*at || !strchr("%mdiouxXcpsaAeEfFgG", *at))
            break;
        const char *word = strchr("diouxXcps", *at) ? va_arg(arguments, const char *) : NULL;
        if (strchr("aAeEfFgG", *at))
            va_arg(arguments, double);
        if (*at == 's' && word)
            reads_text(word, most, caller);
    }
    va_end(arguments);
}

static int print_on(FILE *stream, const char *format, va_list arguments, Caller caller)
{
    if (self)
        uses_stream(stream, caller);
    reads_printed(format, arguments, caller);
    return vfprintf(stream, format, arguments);
}

static int print_to(char *to, size_t size, const char *format, va_list arguments, Caller caller)
{
    reads_printed(format, arguments, caller);
    if (self && size) {
        va_list copy;
        va_copy(copy, arguments);
        size_t needed = vsnprintf(NULL, 0, format, copy) + 1L;
        va_end(copy);
        writes(to, needed < size ? needed : size, caller);
    }
    return vsnprintf(to, size, format, arguments);
}

/* Counts the first byte of each result. */
static int scan(const char *text, const char *format, va_list arguments, Caller caller)
{
    va_list copy;
    va_copy(copy, arguments);
    if (self)
        reads_text(text, 1, caller);
    for (const char *at = format; self && (at = strchr(at, '%')) && at[1] && !strchr(at, '$'); at += 2) {
        if (at[1] != '%' && at[1] != '*')
            writes(va_arg(copy, void *), 1, caller);
        /* A set may hold a percent sign of its own. */
        if (at[1] != '%' && at[1 + strspn(at + 1, "*0123456789lm")] == '[')
            break;
    }
    va_end(copy);
    return vsscanf(text, format, arguments);
}

/* Stands in for the stream's own lock, which orders threads where the explorer cannot see it. */
static pthread_mutex_t *lock_of(FILE *stream)
{
    StreamLock *locks = runtime->stream_locks, *lock = locks, *end = locks + runtime->run.stream_count;
    while (lock < end && lock->stream != stream)
        lock++;
    if (lock == locks + LENGTH(runtime->stream_locks))
        run_end(VERDICT_UNSUPPORTED, 0, "calls flockfile on more than %zu streams", LENGTH(runtime->stream_locks));
    if (lock == end)
        locks[runtime->run.stream_count++] = (StreamLock){ stream, PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP };
    return &lock->mutex;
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
WRAP_PRINTF(fprintf, (FILE *stream, const char *format, ...), print_on(stream, format, arguments, caller))
WRAP_PRINTF(printf, (const char *format, ...), print_on(stdout, format, arguments, caller))
WRAP_PRINTF(__isoc99_sscanf, (const char *text, const char *format, ...), scan(text, format, arguments, caller))
WRAP(void, flockfile, (FILE *stream), (stream), return (void)locks_lock_mutex(lock_of(stream), WAIT_FOR_EVER, caller))
WRAP(int, ftrylockfile, (FILE *stream), (stream), return locks_lock_mutex(lock_of(stream), WAIT_NOT_AT_ALL, caller))
WRAP(void, funlockfile, (FILE *stream), (stream), return (void)locks_unlock_mutex(lock_of(stream), caller))
/* clang-format on */

/* NOLINTEND(bugprone-reserved-identifier, clang-analyzer-security.insecureAPI.*) */
