#include "stages/schedules/lane.h"

#include "stages/schedules/explore.h"
#include "stages/schedules/verbs.h"

const Lane schedules_lane = {
    .verbs = (const Verb *const[]){ &verb_cc, &verb_explore, NULL },
    .documents = (const Document *const[]){ &explore_document, &schedule_document, NULL },
};
