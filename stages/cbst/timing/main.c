/* engine-cbst-timer LIBRARY FIELDS [OPERATION]: one run of time/cbst. It prints its report as JSON. */
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "stages/cbst/replay/plugin.h"
#include "stages/cbst/timing/trial.h"

static Json *run(const char *library, const char *request, const char *operation, GError **error)
{
    OpenStore store;
    g_autoptr(Json) fields = json_parse(request, strlen(request), error);
    if (!fields || !store_load(library, &store, error))
        return NULL;
    EngineCbstOpKind kind = 0;
    while (kind < ENGINE_CBST_COMPACT && !text_is(operation, trace_op_names[kind]))
        kind++;
    Json *report = operation ? trial_run(store, fields, kind, error) : cJSON_CreateObject();
    store.table->close(store.handle);
    return report;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("The engine runs this program for steps of the kind time/cbst.\n", stderr);
        return EXIT_USAGE;
    }
    /* What a store prints must not mix with the report. */
    g_auto(Fd) output = dup(STDOUT_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    g_autoptr(GError) error = NULL;
    g_autoptr(Json) report = run(argv[1], argv[2], argv[3], &error);
    if (!report) {
        fflush(stdout);
        fprintf(stderr, "%s\n", error->message);
        return EXIT_FAILED;
    }
    g_autofree char *text = json_print(report, JSON_LINE);
    return fd_write_all(output, text, strlen(text)) ? EXIT_FINE : EXIT_FAILED;
}
