#include "stages/schedules/lane.h"

#include "stages/schedules/explore.h"
#include "stages/schedules/kinds.h"
#include "stages/schedules/search_report.h"
#include "stages/schedules/verbs.h"

const Lane schedules_lane = {
    .kinds = (const Kind *const[]){ &kind_generate_schedules, &kind_ingest_cc, &kind_replay_schedule, NULL },
    .verbs = (const Verb *const[]){ &verb_cc, &verb_explore, NULL },
    .documents =
        (const Document *const[]){ &cc_document, &explore_document, &schedule_document, &search_report_document, NULL },
};
