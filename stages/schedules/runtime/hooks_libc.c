/* libc's functions that use the program's memory, or state of their own, where the compiler cannot see it. The linker
 * wraps each one in the table below, in the program's code alone. */
#include "stages/schedules/runtime/hooks.h"

#include "stages/schedules/runtime/locks.h"
#include "stages/schedules/runtime/memory.h"
#include "stages/schedules/runtime/run.h"
#include "stages/schedules/runtime/spin.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* NOLINTBEGIN(bugprone-reserved-identifier, clang-analyzer-valist.*) */

#define WHOLE ((size_t)PTRDIFF_MAX)

/* One signature serves them all: each argument comes in a register, and the result in one of these two. */
typedef union {
    char *at;
    size_t size;
    int number;
    va_list *list;
} Word;

typedef struct {
    Word word;
    double real;
} Result;

static void uses(const void *address, size_t size, unsigned kind, Caller caller)
{
    if (size && address)
        memory_access(address, size, kind, true, caller);
}

static size_t reads_text(const char *text, size_t most, Caller caller)
{
    size_t length = text ? strnlen(text, most) : 0;
    uses(text, length + (length < most), ACCESS_READ, caller);
    return length;
}

static void compares(const char *left, const char *right, size_t most, bool folds, Caller caller)
{
    size_t size = 0;
    for (bool goes_on = true; goes_on && size < most; size++)
        goes_on = left[size] && (folds ? tolower(left[size]) == tolower(right[size]) : left[size] == right[size]);
    uses(left, size, ACCESS_READ, caller);
    uses(right, size, ACCESS_READ, caller);
}

/* As far as it is decimal. */
static void reads_number(const char *text, void *out_end, Caller caller)
{
    size_t length = strspn(text, " \t\n");
    length += text[length] == '-' || text[length] == '+';
    uses(text, length + strspn(text + length, "0123456789") + 1, ACCESS_READ, caller);
    uses(out_end, sizeof text, ACCESS_WRITE, caller);
}

/* Finds the end of the token at `text`, and writes a NUL over the separator there. */
static void cuts_token(const char *text, const char *separators, bool skips, Caller caller)
{
    reads_text(separators, WHOLE, caller);
    if (!text)
        return;
    size_t length = skips ? strspn(text, separators) : 0;
    length += strcspn(text + length, separators);
    uses(text, length + 1, ACCESS_READ, caller);
    uses(text + length, text[length] != 0, ACCESS_WRITE, caller);
}

/* The format, and the texts that it prints, as far as it keeps to the usual conversions. */
static void reads_printed(const char *format, va_list original, Caller caller)
{
    va_list arguments;
    va_copy(arguments, original);
    reads_text(format, WHOLE, caller);
    for (const char *at = format; (at = strchr(at, '%')); at++) {
        size_t most = WHOLE;
        for (at++; *at && strchr("0123456789-+ #'.*hlLzjt", *at); at++) {
            long number = *at == '*' ? va_arg(arguments, int) : *at == '.' ? strtol(at + 1, NULL, 10) : 0;
            if (*at == '.' || (*at == '*' && at[-1] == '.'))
                most = number < 0 ? WHOLE : (size_t)number;
        }
        if (!*at || !strchr("%mdiouxXcpsaAeEfFgG", *at))
            break;
        const char *word = strchr("diouxXcps", *at) ? va_arg(arguments, const char *) : NULL;
        if (strchr("aAeEfFgG", *at))
            (void)(at[-1] == 'L' ? va_arg(arguments, long double) : va_arg(arguments, double));
        if (*at == 's')
            reads_text(word, most, caller);
    }
    va_end(arguments);
}

/* Counts the first byte of each result. */
static void writes_scanned(const char *format, va_list original, Caller caller)
{
    va_list arguments;
    va_copy(arguments, original);
    for (const char *at = format; (at = strchr(at, '%')) && at[1] && !strchr(at, '$'); at += 2) {
        if (at[1] != '%' && at[1] != '*')
            uses(va_arg(arguments, void *), 1, ACCESS_WRITE, caller);
        /* A set may hold a percent sign of its own. */
        if (at[1] != '%' && at[1 + strspn(at + 1, "*0123456789lm")] == '[')
            break;
    }
    va_end(arguments);
}

/* The order of calls that share hidden state matters, so each is a step on it. */
static void uses_state(const void *state, Caller caller)
{
    op_begin(OP_CALL, state, caller);
    run_step(caller);
    spin_note_effect(self);
}

static void uses_stream(const void *stream, Caller caller)
{
    if (stream && stream != stdout && stream != stderr)
        uses_state(stream, caller);
}

/* The functions whose result is in a buffer of libc's call each other. */
static void overwrites_result(Caller caller)
{
    uses_state((void *)LIBC_ADDRESS, caller);
    static char libc_time_buffer;
    uses(&libc_time_buffer, 1, ACCESS_WRITE, caller);
}

/* Stands in for the stream's own lock, which orders threads where the explorer cannot see it. */
static pthread_mutex_t *lock_of(const void *stream)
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

static void used(const void *address, size_t size, unsigned kind, Caller caller)
{
    if (size && address)
        memory_accessed(address, size, kind, caller);
}

static size_t text_bytes(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

/* What a printf that gives `length` has put in so much room. */
static size_t printed_bytes(int length, size_t room)
{
    return length < 0 ? 0 : (size_t)length < room ? (size_t)length + 1 : room;
}

/* `a` to `f` are the arguments, and `r` is the result. The original is weak, as not every libc has them all. */
#define WRAP_ROUND(name, before, after)                                                                                \
    Result original_##name(Word, Word, Word, Word, Word, Word) __asm__(#name) __attribute__((weak));                   \
    static Result call_##name(Word a, Word b, Word c, Word d, Word e, Word f, Caller caller)                           \
    {                                                                                                                  \
        if (self)                                                                                                      \
            before;                                                                                                    \
        Result result = original_##name(a, b, c, d, e, f);                                                             \
        __attribute__((unused)) Word r = result.word;                                                                  \
        if (self)                                                                                                      \
            (void)(after);                                                                                             \
        return result;                                                                                                 \
    }                                                                                                                  \
    HOOK Result __wrap_##name(Word a, Word b, Word c, Word d, Word e, Word f)                                          \
    {                                                                                                                  \
        return call_##name(a, b, c, d, e, f, CALLER);                                                                  \
    }

#define WRAP(name, ...) WRAP_ROUND(name, (void)(__VA_ARGS__), 0)
#define WRAP_INSTEAD(name, outcome) WRAP_ROUND(name, return (Result){ { .number = (outcome) } }, 0)

/* Hands its first `count` arguments to `target`, and the rest as a list. */
#define WRAP_VARIADIC(name, count, target)                                                                             \
    HOOK Result __wrap_##name(Word first, ...)                                                                         \
    {                                                                                                                  \
        Caller caller = CALLER;                                                                                        \
        va_list list;                                                                                                  \
        va_start(list, first);                                                                                         \
        Result result = call_with_list(call_##target, first, count, &list, caller);                                    \
        va_end(list);                                                                                                  \
        return result;                                                                                                 \
    }

static __attribute__((noinline)) Result call_with_list(Result (*call)(Word, Word, Word, Word, Word, Word, Caller),
                                                       Word first, int count, va_list *list, Caller caller)
{
    Word words[6] = { first };
    for (int i = 1; i < count; i++)
        words[i].at = va_arg(*list, char *);
    words[count].list = list;
    return call(words[0], words[1], words[2], words[3], words[4], words[5], caller);
}

/* Before the call. Where races are allowed, these are its steps. */
#define READS(word, size) uses((word).at, size, ACCESS_READ, caller)
#define WRITES(word, size) uses((word).at, size, ACCESS_WRITE, caller)
#define TEXT(word) reads_text((word).at, WHOLE, caller)
#define TEXT_UP_TO(word, most) reads_text((word).at, (most).size, caller)
#define APPENDS(word, length) uses((word).at + TEXT(word), (length) + 1, ACCESS_WRITE, caller)
#define NUMBER(word, out_end) reads_number((word).at, out_end, caller)
#define PRINTS(format, rest) reads_printed((format).at, *(rest).list, caller)
#define SCANS(format, rest) writes_scanned((format).at, *(rest).list, caller)
#define STREAM(word) uses_stream((word).at, caller)
#define IN_LIBC uses_state((void *)LIBC_ADDRESS, caller)
#define STEP(word) memory_access((word).at, 0, ACCESS_READ, true, caller) /* for one that has no other */
/* After it, where only the result tells how far it went. */
#define READ(word, size) used((word).at, size, ACCESS_READ, caller)
#define WROTE(word, size) used((word).at, size, ACCESS_WRITE, caller)
#define WROTE_TEXT(word) WROTE(word, text_bytes((word).at))
#define TM sizeof(struct tm)
#define TIME sizeof(time_t)
#define POINTER sizeof(void *)

/* CMakeLists.txt takes the names from here. */
/* clang-format off */
WRAP(memcpy, READS(b, c.size), WRITES(a, c.size))
WRAP(memmove, READS(b, c.size), WRITES(a, c.size))
WRAP(mempcpy, READS(b, c.size), WRITES(a, c.size))
WRAP(bcopy, READS(a, c.size), WRITES(b, c.size))
WRAP(memset, WRITES(a, c.size))
WRAP(bzero, WRITES(a, b.size))
WRAP(explicit_bzero, WRITES(a, b.size))
WRAP(memcmp, READS(a, c.size), READS(b, c.size))
WRAP(bcmp, READS(a, c.size), READS(b, c.size))
WRAP_ROUND(memchr, STEP(a), READ(a, r.at ? (size_t)(r.at - a.at) + 1 : c.size))
WRAP_ROUND(memrchr, STEP(a), r.at ? READ(r, a.at + c.size - r.at) : READ(a, c.size))
WRAP_ROUND(memmem, READS(c, d.size), READ(a, r.at ? r.at - a.at + d.size : b.size))
WRAP(qsort, WRITES(a, b.size * c.size))
WRAP(qsort_r, WRITES(a, b.size * c.size))

WRAP(strlen, TEXT(a))
WRAP(strnlen, TEXT_UP_TO(a, b))
WRAP(strdup, TEXT(a))
WRAP(strndup, TEXT_UP_TO(a, b))
WRAP(strcpy, WRITES(a, TEXT(b) + 1))
WRAP(stpcpy, WRITES(a, TEXT(b) + 1))
WRAP(strncpy, TEXT_UP_TO(b, c), WRITES(a, c.size))
WRAP(stpncpy, TEXT_UP_TO(b, c), WRITES(a, c.size))
WRAP(strcat, APPENDS(a, TEXT(b)))
WRAP(strncat, APPENDS(a, TEXT_UP_TO(b, c)))
WRAP(strcmp, compares(a.at, b.at, WHOLE, false, caller))
WRAP(strncmp, compares(a.at, b.at, c.size, false, caller))
WRAP(strcoll, compares(a.at, b.at, WHOLE, false, caller))
WRAP(strcasecmp, compares(a.at, b.at, WHOLE, true, caller))
WRAP(strncasecmp, compares(a.at, b.at, c.size, true, caller))
WRAP(strchr, READS(a, strchrnul(a.at, b.number) - a.at + 1))
WRAP_ROUND(strchrnul, STEP(a), READ(a, r.at - a.at + 1))
WRAP(strrchr, TEXT(a))
WRAP(strstr, TEXT(a), TEXT(b))
WRAP(strcasestr, TEXT(a), TEXT(b))
WRAP_ROUND(strspn, TEXT(b), READ(a, r.size + 1))
WRAP_ROUND(strcspn, TEXT(b), READ(a, r.size + 1))
WRAP(strpbrk, TEXT(b), READS(a, strcspn(a.at, b.at) + 1))
WRAP(strtok, IN_LIBC, cuts_token(a.at, b.at, true, caller))
WRAP(strtok_r, WRITES(c, POINTER), cuts_token(a.at ? a.at : *(char **)c.at, b.at, true, caller))
WRAP(strsep, WRITES(a, POINTER), cuts_token(*(char **)a.at, b.at, false, caller))

WRAP(atoi, NUMBER(a, NULL))
WRAP(atol, NUMBER(a, NULL))
WRAP(atoll, NUMBER(a, NULL))
WRAP(atof, NUMBER(a, NULL))
WRAP(strtol, NUMBER(a, b.at))
WRAP(strtoll, NUMBER(a, b.at))
WRAP(strtoul, NUMBER(a, b.at))
WRAP(strtoull, NUMBER(a, b.at))
WRAP(strtof, NUMBER(a, b.at))
WRAP(strtod, NUMBER(a, b.at))
WRAP(__isoc23_strtol, NUMBER(a, b.at))
WRAP(__isoc23_strtoll, NUMBER(a, b.at))
WRAP(__isoc23_strtoul, NUMBER(a, b.at))
WRAP(__isoc23_strtoull, NUMBER(a, b.at))

WRAP_ROUND(gmtime, (overwrites_result(caller), READS(a, TIME)), WROTE(r, TM))
WRAP_ROUND(localtime, (overwrites_result(caller), READS(a, TIME)), WROTE(r, TM))
WRAP_ROUND(ctime, (overwrites_result(caller), READS(a, TIME)), WROTE_TEXT(r))
WRAP_ROUND(asctime, (IN_LIBC, READS(a, TM)), WROTE_TEXT(r))
WRAP(gmtime_r, READS(a, TIME), WRITES(b, TM))
WRAP(localtime_r, READS(a, TIME), WRITES(b, TM))
WRAP_ROUND(ctime_r, READS(a, TIME), WROTE_TEXT(r))
WRAP_ROUND(asctime_r, READS(a, TM), WROTE_TEXT(r))
WRAP(mktime, WRITES(a, TM))
WRAP(timegm, WRITES(a, TM))
WRAP_ROUND(strftime, (TEXT(c), READS(d, TM)), WROTE(a, r.size + (r.size > 0)))
WRAP(strptime, TEXT(a), TEXT(b), WRITES(c, TM))

WRAP(rand, IN_LIBC)
WRAP(random, IN_LIBC)
WRAP(lrand48, IN_LIBC)
WRAP(mrand48, IN_LIBC)
WRAP(drand48, IN_LIBC)
WRAP(srand, IN_LIBC)
WRAP(srandom, IN_LIBC)
WRAP(srand48, IN_LIBC)
WRAP(rand_r, memory_access(a.at, sizeof(unsigned), ACCESS_WRITE, false, caller))
WRAP(erand48, WRITES(a, sizeof(short[3])))
WRAP(nrand48, WRITES(a, sizeof(short[3])))
WRAP(jrand48, WRITES(a, sizeof(short[3])))
WRAP(getenv, IN_LIBC, TEXT(a))
WRAP(setenv, IN_LIBC, TEXT(a), TEXT(b))
WRAP(putenv, IN_LIBC, TEXT(a))
WRAP(unsetenv, IN_LIBC, TEXT(a))

WRAP(puts, TEXT(a))
WRAP(perror, TEXT(a))
WRAP(fopen, TEXT(a))
WRAP(fputs, STREAM(b), TEXT(a))
WRAP(fputc, STREAM(b))
WRAP(putc, STREAM(b))
WRAP(fgetc, STREAM(a))
WRAP(getc, STREAM(a))
WRAP(ungetc, STREAM(b))
WRAP(fflush, STREAM(a))
WRAP(fseek, STREAM(a))
WRAP(ftell, STREAM(a))
WRAP(rewind, STREAM(a))
WRAP(fclose, STREAM(a))
WRAP(fwrite, STREAM(d), READS(a, b.size * c.size))
WRAP_ROUND(fread, (STREAM(d), STEP(a)), WROTE(a, b.size * r.size))
WRAP_ROUND(fgets, (STREAM(c), STEP(a)), WROTE_TEXT(r))
WRAP_ROUND(getline, (STREAM(c), READS(a, POINTER)), WROTE(*(Word *)a.at, r.size + 1))
WRAP_ROUND(getdelim, (STREAM(d), READS(a, POINTER)), WROTE(*(Word *)a.at, r.size + 1))
WRAP_ROUND(__getdelim, (STREAM(d), READS(a, POINTER)), WROTE(*(Word *)a.at, r.size + 1))
WRAP_INSTEAD(flockfile, locks_lock_mutex(lock_of(a.at), WAIT_FOR_EVER, caller))
WRAP_INSTEAD(ftrylockfile, locks_lock_mutex(lock_of(a.at), WAIT_NOT_AT_ALL, caller))
WRAP_INSTEAD(funlockfile, locks_unlock_mutex(lock_of(a.at), caller))

WRAP(vprintf, PRINTS(a, b))
WRAP(vfprintf, STREAM(a), PRINTS(b, c))
WRAP(vdprintf, PRINTS(b, c))
WRAP(vasprintf, PRINTS(b, c), WRITES(a, POINTER))
WRAP_ROUND(vsprintf, PRINTS(b, c), WROTE(a, printed_bytes(r.number, WHOLE)))
WRAP_ROUND(vsnprintf, PRINTS(c, d), WROTE(a, printed_bytes(r.number, b.size)))
WRAP(__isoc99_vsscanf, TEXT(a), SCANS(b, c))
WRAP(__isoc99_vfscanf, STREAM(a), SCANS(b, c))
WRAP(__isoc23_vsscanf, TEXT(a), SCANS(b, c))
WRAP(__isoc23_vfscanf, STREAM(a), SCANS(b, c))
WRAP_VARIADIC(printf, 1, vprintf)
WRAP_VARIADIC(fprintf, 2, vfprintf)
WRAP_VARIADIC(dprintf, 2, vdprintf)
WRAP_VARIADIC(asprintf, 2, vasprintf)
WRAP_VARIADIC(sprintf, 2, vsprintf)
WRAP_VARIADIC(snprintf, 3, vsnprintf)
WRAP_VARIADIC(__isoc99_sscanf, 2, __isoc99_vsscanf)
WRAP_VARIADIC(__isoc99_fscanf, 2, __isoc99_vfscanf)
WRAP_VARIADIC(__isoc23_sscanf, 2, __isoc23_vsscanf)
WRAP_VARIADIC(__isoc23_fscanf, 2, __isoc23_vfscanf)
/* clang-format on */

/* NOLINTEND(bugprone-reserved-identifier, clang-analyzer-valist.*) */
