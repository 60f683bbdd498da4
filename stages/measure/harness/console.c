#include "stages/measure/harness/console.h"

#include "engine/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define LONGEST_CASE_NS NS_PER_SECOND

enum {
    ROUNDS = 15,
};

/* Written by the child. */
typedef struct {
    Outcome outcome;
    bool finished;
} Shared;

typedef struct {
    const BenchSuite *suite;
    const Settings *settings;
    const Console *console;
    Shared *shared;
    int title_width;
} Session;

typedef struct {
    char text[32];
} Figure;

static bool is_selected(const Console *console, const BenchEntry *entry)
{
    for (size_t i = 0; i < console->glob_count; i++)
        if (case_matches(console->globs[i], entry->description.name, entry->title))
            return true;
    return console->glob_count == 0;
}

static _Noreturn void be_child(const Session *session, const BenchEntry *entry)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
    bench_try(session->suite, entry, session->settings, &session->shared->outcome);
    session->shared->finished = true;
    _exit(EXIT_SUCCESS);
}

/* The parent keeps the time, as a case may use signals and timers for itself. False if the child had to be killed. */
static bool await_child(pid_t child, const sigset_t *child_signal, uint64_t timeout_seconds, int *out_status)
{
    while (waitpid(child, out_status, WNOHANG) == 0) {
        if (sigtimedwait(child_signal, NULL, &(struct timespec){ (time_t)timeout_seconds }) < 0 && errno == EAGAIN) {
            kill(child, SIGKILL);
            waitpid(child, out_status, 0);
            return false;
        }
    }
    return true;
}

static void run_round(const Session *session, const BenchEntry *entry, Outcome *outcome)
{
    sigset_t child_signal, usual;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal, &usual);
    session->shared->finished = false;
    fflush(NULL);
    pid_t child = fork();
    if (child < 0)
        bench_refuse("cannot start a process: %s", strerror(errno));
    if (child == 0) {
        sigprocmask(SIG_SETMASK, &usual, NULL);
        be_child(session, entry);
    }
    int status = 0;
    bool in_time = await_child(child, &child_signal, session->console->timeout_seconds, &status);
    sigprocmask(SIG_SETMASK, &usual, NULL);
    *outcome = session->shared->outcome;
    if (!in_time)
        snprintf(outcome->failure, sizeof outcome->failure, "timed out; see --timeout");
    else if (WIFSIGNALED(status))
        snprintf(outcome->failure, sizeof outcome->failure, "killed: %s", strsignal(WTERMSIG(status)));
    else if (!session->shared->finished)
        snprintf(outcome->failure, sizeof outcome->failure, "it exited with status %d", WEXITSTATUS(status));
}

/* Four digits, and the largest of the units that leaves one before the point. */
static Figure scale(double value, const char *const *units)
{
    for (; units[1] && fabs(value) >= 999.95; units++)
        value /= 1000;
    Figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f %s", value >= 99.995 ? 1 : value >= 9.9995 ? 2 : 3, value, *units);
    return figure;
}

static Figure format_time(double ns)
{
    return scale(ns, (const char *const[]){ "ns", "us", "ms", "s", NULL });
}

static Figure format_amount(double amount)
{
    return scale(amount, (const char *const[]){ "", "k", "M", "G", "T", NULL });
}

static void print_metrics(const BenchEntry *entry, const Outcome *rounds, size_t count)
{
    for (size_t i = 0; i < entry->metric_count; i++) {
        double values[MAX_ROUNDS];
        for (size_t round = 0; round < count; round++)
            values[round] = rounds[round].metrics[i];
        double median = bench_median(values, count);
        if (isnan(median))
            printf("  %s: not reported", entry->metrics[i].name);
        else
            printf("  %s: %s%s", entry->metrics[i].name, format_amount(median).text, entry->metrics[i].unit);
    }
    for (size_t i = 0; i < entry->label_count; i++)
        printf("  %s=%s", entry->labels[i].key, entry->labels[i].value);
}

static void print_estimate(const BenchEntry *entry, const Outcome *rounds, size_t count)
{
    double wall_ns[MAX_ROUNDS], cycles[MAX_ROUNDS];
    Doubts doubts = { 0 };
    const char *cache_warning = NULL;
    for (size_t i = 0; i < count; i++) {
        wall_ns[i] = rounds[i].wall_ns;
        cycles[i] = rounds[i].cycles;
        doubts_add(&doubts, rounds[i].wall_ns, rounds[i].mean_ns, rounds[i].empty_loop_ns);
        cache_warning = rounds[i].regime.warning ? rounds[i].regime.warning : cache_warning;
    }
    double median_ns = bench_median(wall_ns, count);
    const BenchCase *description = &entry->description;
    printf(" %10s %10s %10s %9s %6zu  %-9s", format_time(median_ns).text, format_time(wall_ns[0]).text,
           format_time(wall_ns[count - 1]).text,
           description->window ? "" : format_amount(bench_median(cycles, count)).text, count,
           description->window  ? "window"
           : description->after ? "call"
                                : "iteration");
    print_metrics(entry, rounds, count);
    const char *warnings[] = { doubts_hold(&doubts, doubts.empty) ? WARNING_EMPTY : NULL,
                               doubts_hold(&doubts, doubts.uneven) ? WARNING_UNEVEN : NULL, cache_warning };
    for (size_t i = 0; i < sizeof warnings / sizeof *warnings; i++)
        if (warnings[i])
            printf("\n    %s", warnings[i]);
    putchar('\n');
}

static bool run_case(const Session *session, const BenchEntry *entry)
{
    size_t pinned = session->console->rounds, wanted = pinned ? pinned : ROUNDS, count = 0;
    Outcome *rounds = bench_resize(NULL, wanted * sizeof *rounds);
    int64_t deadline_ns = monotonic_ns() + LONGEST_CASE_NS;
    const Outcome *last;
    do {
        run_round(session, entry, &rounds[count]);
        last = &rounds[count++];
    } while (!*last->failure && count < wanted && (pinned || monotonic_ns() < deadline_ns));
    bool sound = !*last->failure;
    printf("%-*s", session->title_width, entry->title);
    if (sound)
        print_estimate(entry, rounds, count);
    else
        printf(" FAILED: %s%s\n", last->check_failed ? "check: " : "", last->failure);
    free(rounds);
    return sound;
}

static void check_globs(const BenchSuite *suite, const Console *console)
{
    for (size_t i = 0; i < console->glob_count; i++) {
        const BenchEntry *entry = suite->first;
        while (entry && !case_matches(console->globs[i], entry->description.name, entry->title))
            entry = entry->next;
        if (!entry)
            bench_refuse("no case matches '%s'; see --list", console->globs[i]);
    }
}

static void print_heading(const Session *session)
{
    if (!session->suite->program->optimized)
        puts(WARNING_UNOPTIMIZED);
    if (bench_sanitizers().names[0])
        puts(WARNING_SANITIZED);
    printf("%-*s %10s %10s %10s %9s %6s  %s\n", session->title_width, "case", "median", "min", "max", "cycles ",
           "rounds", "for one");
}

int bench_console(const BenchSuite *suite, const Settings *settings, const Console *console)
{
    check_globs(suite, console);
    Shared *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        bench_refuse("out of memory");
    signal(SIGCHLD, SIG_DFL);
    Session session = { suite, settings, console, shared, (int)strlen("case") };
    for (const BenchEntry *entry = suite->first; entry; entry = entry->next)
        if (is_selected(console, entry))
            session.title_width = MAX(session.title_width, (int)strlen(entry->title));
    if (!console->list)
        print_heading(&session);
    bool sound = true;
    for (const BenchEntry *entry = suite->first; entry; entry = entry->next)
        if (is_selected(console, entry))
            sound &= console->list ? puts(entry->title) >= 0 : run_case(&session, entry);
    munmap(shared, sizeof *shared);
    return sound && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
