/* The code of every job in work.h, for a device to compile. It keeps to what C and CUDA C++ share. */
#pragma once

#include "stages/cbst/store/kernels/build.h"
#include "stages/cbst/store/kernels/compact.h"
#include "stages/cbst/store/kernels/fill.h"
#include "stages/cbst/store/kernels/insert.h"
#include "stages/cbst/store/kernels/read.h"
#include "stages/cbst/store/kernels/unfill.h"
