#include "stages/cbst/lane.h"

#include "stages/cbst/policy.h"

const Lane cbst_lane = {
    .sections = (const Section *const[]){ &cbst_policy_section, NULL },
};
