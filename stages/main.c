/* The program: the core, given its stages and lanes. */
#include "commit.h"
#include "engine/cli/cli.h"
#include "stages/cbst/lane.h"
#include "stages/field_set.h"
#include "stages/measure/lane.h"
#include "stages/replay_report.h"
#include "stages/schedules/lane.h"
#include "stages/stages.h"
#include "stages/vcs/lane.h"

static const Lane common_lane = {
    .kinds = (const Kind *const[]){ &kind_generate_command, &kind_ingest_command, &kind_replay_command, NULL },
    .sections = (const Section *const[]){ &command_field_sets_section, NULL },
    .documents = (const Document *const[]){ &replay_report_document, NULL },
};

static const Registry registry = {
    .stages = (const Stage *const[]){ &stage_generate, &stage_ingest, &stage_calibrate, &stage_time, &stage_replay,
                                      &stage_publish_gate, NULL },
    .lanes = (const Lane *const[]){ &common_lane, &measure_lane, &vcs_lane, &cbst_lane, &schedules_lane, NULL },
    .commit = ENGINE_COMMIT,
};

int main(int argc, char **argv)
{
    return cli_main(&registry, argc, argv);
}
