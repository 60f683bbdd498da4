#include "stages/measure/lane.h"

#include "stages/measure/calibrate.h"
#include "stages/measure/counter_catalog.h"
#include "stages/measure/doctor.h"
#include "stages/measure/function.h"
#include "stages/measure/gate.h"
#include "stages/measure/history.h"
#include "stages/measure/rows.h"
#include "stages/measure/summary.h"
#include "stages/measure/time_command.h"

const Lane measure_lane = {
    .kinds =
        (const Kind *const[]){ &kind_calibrate, &kind_time_command, &kind_time_function, &kind_publish_gate, NULL },
    .verbs = (const Verb *const[]){ &verb_time, &verb_doctor, &verb_history, NULL },
    .sections = (const Section *const[]){ &policy_section, NULL },
    .documents = (const Document *const[]){ &rows_document, &summary_document, &calibration_document, &verdict_document,
                                            &doctor_document, &history_document, NULL },
    .listings = (const Listing[]){ { "metrics", counter_catalog_list }, { 0 } },
};
