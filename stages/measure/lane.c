#include "stages/measure/lane.h"

const Lane measure_lane = { 0 };
