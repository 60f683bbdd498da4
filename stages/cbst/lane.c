#include "stages/cbst/lane.h"

#include "stages/cbst/generate.h"
#include "stages/cbst/policy.h"

const Lane cbst_lane = {
    .kinds = (const Kind *const[]){ &kind_cbst_trace, NULL },
    .sections = (const Section *const[]){ &cbst_policy_section, NULL },
};
