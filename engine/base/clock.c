#include "engine/base/clock.h"

#include <glib.h>

void clock_await_next_second(void)
{
    /* File times come from the coarse clock, which trails the exact one by up to a tick. */
    int64_t next_ns = (clock_read_ns(CLOCK_REALTIME) / NS_PER_SECOND + 1) * NS_PER_SECOND;
    for (int64_t now_ns; (now_ns = clock_read_ns(CLOCK_REALTIME_COARSE)) < next_ns;)
        g_usleep((gulong)((next_ns - now_ns) / 1000 + 1));
}
