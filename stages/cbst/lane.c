#include "stages/cbst/lane.h"

const Lane cbst_lane = { 0 };
