#pragma once

#include "engine/kind.h"

extern const Lane measure_lane;
