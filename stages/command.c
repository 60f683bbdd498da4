/* generate/command and ingest/command. */
#include "engine/step.h"
#include "stages/stages.h"

#include <unistd.h>

static const Field command_fields[] = {
    { "run", FIELD_COMMAND, "What `bash -euo pipefail` runs, in an empty folder.", .required = true },
    { 0 },
};

static bool become_shell(Step *step, GError **error)
{
    const char *bash = step_program(step, "bash");
    const char *command = json_text(step_fields(step), "run");
    execl(bash ? bash : "/bin/bash", "bash", "-euo", "pipefail", "-c", "--", command, "bash", (char *)NULL);
    return fail_errno(error, "starting bash");
}

const Kind kind_generate_command = {
    .stage = &stage_generate,
    .name = "command",
    .help = "Makes outputs with a shell command.",
    .version = 1,
    .fields = command_fields,
    .takes_any_input = true,
    .run = become_shell,
};

const Kind kind_ingest_command = {
    .stage = &stage_ingest,
    .name = "command",
    .help = "Turns sources into outputs with a shell command.",
    .version = 1,
    .fields = command_fields,
    .takes_any_input = true,
    .run = become_shell,
};
