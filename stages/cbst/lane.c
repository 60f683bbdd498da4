#include "stages/cbst/lane.h"

#include "stages/cbst/generate.h"
#include "stages/cbst/policy.h"
#include "stages/cbst/replay/field_set.h"
#include "stages/cbst/replay_kind.h"
#include "stages/cbst/report.h"
#include "stages/cbst/time_cbst.h"
#include "stages/cbst/trace_set.h"

const Lane cbst_lane = {
    .kinds = (const Kind *const[]){ &kind_cbst_trace, &kind_cbst_traces, &kind_time_cbst, &kind_replay_cbst, NULL },
    .sections = (const Section *const[]){ &cbst_policy_section, &cbst_field_set_section, &trace_sets_section, NULL },
    .documents = (const Document *const[]){ &cbst_report_document, &trace_set_document, NULL },
    .verbs = (const Verb *const[]){ &verb_replay, NULL },
};
