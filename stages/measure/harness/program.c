/* bench_main: a benchmark program's command line. */
#include "stages/measure/harness/console.h"
#include "stages/measure/harness/report.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_PINNED (UINT64_C(1) << 53)

enum {
    TIMEOUT_SECONDS = 60,
    MAX_TIMEOUT_SECONDS = 1000000,
};

typedef struct {
    Settings settings;
    Console console;
    const char *report;
    uint64_t case_index;
} Request;

static const struct option options[] = {
    { "help", no_argument, NULL, 'h' },
    { "list", no_argument, NULL, 'l' },
    { "rounds", required_argument, NULL, 'r' },
    { "samples", required_argument, NULL, 's' },
    { "iterations", required_argument, NULL, 'i' },
    { "timeout", required_argument, NULL, 't' },
    /* The rest are the engine's. */
    { "report", required_argument, NULL, 'R' },
    { "case", required_argument, NULL, 'C' },
    { "batch", required_argument, NULL, 'B' },
    { "count", required_argument, NULL, 'P' },
    { 0 },
};

static _Noreturn void print_help(void)
{
    printf("usage: %s [OPTION...] [GLOB...]\n"
           "Estimates the time of each case, or of those that a GLOB matches. For verdicts and counters, give this\n"
           "program to a time/function step of the engine.\n\n"
           "  --list          print the cases' names\n"
           "  --rounds N      processes for each case\n"
           "  --samples N     samples in each process\n"
           "  --iterations N  iterations in each sample\n"
           "  --timeout N     seconds after which a process is killed (default %d)\n",
           program_invocation_short_name, TIMEOUT_SECONDS);
    exit(EXIT_SUCCESS);
}

static uint64_t read_number(const char *name, uint64_t least, uint64_t most)
{
    char *end;
    uint64_t value = strtoull(optarg, &end, 10);
    if (*optarg < '0' || *optarg > '9' || *end || value < least || value > most)
        bench_refuse("--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", name, least, most, optarg);
    return value;
}

static Request read_request(int argc, char **argv)
{
    Request request = { .console.timeout_seconds = TIMEOUT_SECONDS };
    for (int letter; (letter = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        switch (letter) {
        case 'h':
            print_help();
        case 'l':
            request.console.list = true;
            break;
        case 'r':
            request.console.rounds = read_number("rounds", 1, MAX_ROUNDS);
            break;
        case 's':
            request.settings.samples = read_number("samples", 1, MAX_SAMPLES);
            break;
        case 'i':
            request.settings.iterations = read_number("iterations", 1, MAX_PINNED);
            break;
        case 't':
            request.console.timeout_seconds = read_number("timeout", 1, MAX_TIMEOUT_SECONDS);
            break;
        case 'R':
            request.report = optarg;
            break;
        case 'C':
            request.case_index = read_number("case", 0, MAX_PINNED);
            break;
        case 'B':
            request.settings.batch = read_number("batch", 1, MAX_PINNED);
            break;
        case 'P':
            request.settings.count_plan = optarg;
            break;
        default:
            bench_refuse("see --help");
        }
    }
    request.console.globs = argv + optind;
    request.console.glob_count = (size_t)(argc - optind);
    return request;
}

static void report_case(FILE *file, const BenchSuite *suite, const Request *request)
{
    const BenchEntry *entry = suite->first;
    for (uint64_t i = 0; entry && i < request->case_index; i++)
        entry = entry->next;
    if (!entry)
        bench_refuse("there is no case %" PRIu64 "; a program must add the same cases every time", request->case_index);
    Outcome outcome;
    bench_try(suite, entry, &request->settings, &outcome);
    bench_write_outcome(file, entry, &outcome);
    free(outcome.counts);
}

static int serve_engine(const BenchSuite *suite, const Request *request)
{
    FILE *file = fopen(request->report, "we");
    if (file && request->console.list)
        bench_write_list(file, suite);
    else if (file)
        report_case(file, suite, request);
    if (!file || ferror(file) || fclose(file) != 0)
        bench_refuse("cannot write '%s': %s", request->report, strerror(errno));
    return EXIT_SUCCESS;
}

int bench_main(const BenchProgram *program, int argc, char **argv)
{
    Request request = read_request(argc, argv);
    BenchSuite suite = { program };
    program->define(&suite);
    if (!suite.first)
        bench_refuse("BENCH_MAIN added no case");
    int status =
        request.report ? serve_engine(&suite, &request) : bench_console(&suite, &request.settings, &request.console);
    bench_clear_suite(&suite);
    return status;
}
