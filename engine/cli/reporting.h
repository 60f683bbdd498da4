/* What the commands that report share: their options, and the formats. */
#pragma once

#include "engine/cli/cli.h"
#include "engine/signing/signature.h"

typedef enum {
    FORMAT_TEXT,
    FORMAT_MARKDOWN,
    FORMAT_HTML,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_JUNIT,
} Format;

typedef struct {
    Format format;
    const StepReducer *reducer; /* optional, for reporting_open */
    GArray *trusted;            /* PublicKey */
} Reporting;

void reporting_clear(Reporting *reporting);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reporting, reporting_clear)

/* cli_parse for exactly `count` arguments, with --trust, and a --format from the first up to `last`. */
bool reporting_parse(Reporting *reporting, Cli *cli, const GOptionEntry *more, Format last, int count, GError **error);
/* Refuses a campaign that was changed since it was signed. */
Campaign *reporting_open(const Reporting *reporting, const Cli *cli, const char *argument, Signature *out_signature,
                         GError **error);
/* In any format but JSON. */
void reporting_print(const Reporting *reporting, const View *view);
