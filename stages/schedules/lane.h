#pragma once

#include "engine/kind.h"

extern const Lane schedules_lane;
