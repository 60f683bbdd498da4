/* The options of `engine time`, and the time/command step that they describe. */
#pragma once

#include "engine/cli/cli.h"

enum {
    EXPORT_JSON,
    EXPORT_CSV,
    EXPORT_MARKDOWN,
    EXPORT_FORMATS,
};

typedef struct {
    Json *step;
    Json *parameters; /* each subject's combination, by its name */
    char *export_paths[EXPORT_FORMATS];
} TimeRequest;

void time_request_clear(TimeRequest *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TimeRequest, time_request_clear)

bool time_request_read(TimeRequest *request, Cli *cli, GError **error);
