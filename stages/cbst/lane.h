#pragma once

#include "engine/kind.h"

extern const Lane cbst_lane;
