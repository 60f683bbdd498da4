#pragma once

#include "engine/kind.h"

extern const Lane vcs_lane;
