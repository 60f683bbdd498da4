/* Each schedule makes one call on a shared buffer, while another thread uses the last byte that the call uses. Given an
 * argument, that thread uses the byte after it. */
/* NOLINTBEGIN: the faults are deliberate. */
#include <assert.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static _Alignas(8) char text[96] = "12 ab,cd";
static struct tm date = { .tm_mday = 1, .tm_year = 70 };
static time_t epoch;
static char own[96], *rest;
static atomic_int counter;
static int last, after, call_writes;

static int logged(char *to, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    return vsnprintf(to, 20, format, list);
}

static FILE *lines(void)
{
    return fmemopen("one\ntwo\n", 8, "r");
}

/* The last byte, and what must hold of the call. */
/* clang-format off */
#define CALLS(READS, WRITES) \
    READS(4, mempcpy(own, text, 5) == own + 5) \
    WRITES(4, (bzero(text, 5), 1)) \
    READS(3, memchr(text, 'a', 50) == text + 3) \
    READS(4, memmem(text, 50, "ab", 2) == text + 3) \
    WRITES(3, stpcpy(text, "abc") == text + 3) \
    WRITES(10, strncat(text, "efgh", 2)) \
    READS(5, strcasecmp(text, "12 AB.") < 0) \
    READS(2, strspn(text, "21") == 2) \
    READS(5, strpbrk(text, ",") == text + 5) \
    WRITES(2, strtok(text, " ")) \
    WRITES(5, strtok_r(text + 2, " ,", &rest) == text + 3) \
    WRITES(5, (rest = text, strsep(&rest, ","))) \
    READS(2, atoll(text) == 12) \
    READS(2, strtod(text, NULL) == 12) \
    WRITES(7, strtoull("5", (char **)text, 10) == 5) \
    WRITES(4, strftime(text, 50, "%Y", &date) == 4) \
    READS(sizeof date + 15, strftime(own, 50, "%Z", (struct tm *)(text + 16))) \
    WRITES(sizeof date - 1, localtime_r(&epoch, (struct tm *)text)) \
    WRITES(25, asctime_r(&date, text)) \
    WRITES(15, !clock_gettime(CLOCK_MONOTONIC, (struct timespec *)text)) \
    WRITES(5, erand48((unsigned short *)text) < 1) \
    WRITES(4, fgets(text, 50, lines())) \
    WRITES(7, fread(text, 1, 50, lines()) == 8) \
    WRITES(4, getline(&(char *){ text }, &(size_t){ 50 }, lines()) == 4) \
    WRITES(9, fscanf(lines(), "%c", text + 9) == 1) \
    WRITES(3, logged(text, "%d", 100) == 3) \
    WRITES(2, snprintf(text, 3, "%.1f", 10.5) == 4) \
    READS(8, logged(own, text) == 8) \
    READS(4, asprintf(&rest, "%d%d%d%d%d %.0Lf %.5s", 1, 2, 3, 4, 5, 6.0L, text) && !strcmp(rest, "12345 6 12 ab"))
/* clang-format on */

static void *count_up(void *most)
{
    for (long i = 0; i < (long)most; i++)
        counter++;
    return NULL;
}

static void *touch(void *unused)
{
    volatile char *byte = text + last + after;
    if (call_writes)
        (void)*byte;
    else
        *byte = 0;
    return NULL;
}

int main(int count, char **arguments)
{
    pthread_t thread;
#define ONE(...) +1
    pthread_create(&thread, NULL, count_up, (void *)(-1L CALLS(ONE, ONE)));
    int chosen = counter;
    pthread_join(thread, NULL);
    after = count > 1;
#define CALL(writes, byte, ...)                                                                                        \
    if (chosen-- == 0) {                                                                                               \
        call_writes = writes;                                                                                          \
        last = byte;                                                                                                   \
        pthread_create(&thread, NULL, touch, NULL);                                                                    \
        assert(__VA_ARGS__);                                                                                           \
    }
#define READS(...) CALL(0, __VA_ARGS__)
#define WRITES(...) CALL(1, __VA_ARGS__)
    CALLS(READS, WRITES)
    return pthread_join(thread, NULL);
}
/* NOLINTEND */
