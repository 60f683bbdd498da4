/* What is done once: pthread_once, and the guards of C++'s function-local statics. */
#pragma once

#include "stages/schedules/runtime/runtime.h"

void once_call(pthread_once_t *control, void (*function)(void), Caller caller);
