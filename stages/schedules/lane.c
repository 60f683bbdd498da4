#include "stages/schedules/lane.h"

const Lane schedules_lane = { 0 };
