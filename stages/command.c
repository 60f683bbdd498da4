/* generate/command and ingest/command. */
#include "stages/stages.h"

static const Field command_fields[] = {
    { "run", FIELD_COMMAND, "What `bash -euo pipefail` runs, in an empty folder.", .required = true },
    { 0 },
};

static GStrv shell_line(const Json *fields)
{
    return g_strdupv(
        (char *[]){ "bash", "-euo", "pipefail", "-c", "--", (char *)json_text(fields, "run"), "bash", NULL });
}

const Kind kind_generate_command = {
    .stage = &stage_generate,
    .name = "command",
    .help = "Makes outputs with a shell command.",
    .version = 1,
    .fields = command_fields,
    .takes_any_input = true,
    .command_line = shell_line,
};

const Kind kind_ingest_command = {
    .stage = &stage_ingest,
    .name = "command",
    .help = "Turns sources into outputs with a shell command.",
    .version = 1,
    .fields = command_fields,
    .takes_any_input = true,
    .command_line = shell_line,
};
