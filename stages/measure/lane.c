#include "stages/measure/lane.h"

#include "stages/measure/command/time_command.h"
#include "stages/measure/counting/counter_catalog.h"
#include "stages/measure/function/function.h"
#include "stages/measure/host/doctor.h"
#include "stages/measure/judge/gate.h"
#include "stages/measure/judge/summary.h"
#include "stages/measure/loop/calibrate.h"
#include "stages/measure/loop/rows.h"
#include "stages/measure/report/history.h"

const Lane measure_lane = {
    .kinds =
        (const Kind *const[]){ &kind_calibrate, &kind_time_command, &kind_time_function, &kind_publish_gate, NULL },
    .verbs = (const Verb *const[]){ &verb_time, &verb_doctor, &verb_history, NULL },
    .sections = (const Section *const[]){ &policy_section, NULL },
    .documents = (const Document *const[]){ &rows_document, &summary_document, &calibration_document, &verdict_document,
                                            &doctor_document, &history_document, NULL },
    .listings = (const Listing[]){ { "metrics", counter_catalog_list }, { 0 } },
};
