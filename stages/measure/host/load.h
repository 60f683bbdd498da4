/* The load that is not the engine's own: the share of all processors' time that went neither to idleness, nor to
 * this process and its descendants, nor to the kernel's threads, which mostly write out what those wrote. The load
 * average cannot tell these apart, and on a small host the measurement alone would exceed any limit. */
#pragma once

#include "engine/base/clock.h"
#include "engine/base/error.h"

/* The kernel counts in hundredths of a second, so a shorter window says little. */
#define LOAD_LEAST_WINDOW_NS (500 * NS_PER_MS)

typedef struct LoadMeter LoadMeter;

/* Opens the first window. Orphans of this process's descendants become its children from now on. */
LoadMeter *load_meter_new(void);
void load_meter_free(LoadMeter *meter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LoadMeter, load_meter_free)

int64_t load_meter_window_ns(const LoadMeter *meter);
/* Sleeps until the window is long enough. */
void load_meter_await(const LoadMeter *meter);
/* Closes the window and opens the next. From 0 to 1; NAN if the window was too short or /proc does not say. */
double load_meter_read(LoadMeter *meter);
/* The share of the window last closed that a hypervisor held back; not finite if /proc does not say. */
double load_meter_steal(const LoadMeter *meter);
