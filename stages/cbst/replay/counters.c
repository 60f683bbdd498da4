#include "stages/cbst/replay/counters.h"

const Field counter_fields[COUNTER_COUNT + 1] = { COUNTER_FIELDS, { 0 } };

void counters_add_to(Json *object, const int64_t *counters)
{
    for (int i = 0; i < COUNTER_COUNT; i++)
        json_add_int(object, counter_fields[i].name, counters[i]);
}
