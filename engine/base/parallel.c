#include "engine/base/parallel.h"

#include <sched.h>
#include <stdatomic.h>

typedef struct {
    ParallelBody body;
    void *data;
    size_t count;
    atomic_size_t next;
    atomic_bool failed;
    GError *error;
} Loop;

int parallel_cores(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : (int)g_get_num_processors();
}

static void *work(void *data)
{
    Loop *loop = data;
    for (size_t index; !loop->failed && (index = loop->next++) < loop->count;) {
        g_autoptr(GError) error = NULL;
        if (!loop->body(index, loop->data, &error) && !atomic_exchange(&loop->failed, true))
            loop->error = g_steal_pointer(&error);
    }
    return NULL;
}

bool parallel_for(size_t count, int threads, ParallelBody body, void *data, GError **error)
{
    Loop loop = { .body = body, .data = data, .count = count };
    g_autoptr(GPtrArray) helpers = g_ptr_array_new();
    for (size_t i = 1; i < MIN((size_t)threads, count); i++)
        g_ptr_array_add(helpers, g_thread_new("parallel", work, &loop));
    work(&loop);
    for (guint i = 0; i < helpers->len; i++)
        g_thread_join(helpers->pdata[i]);
    if (loop.error)
        g_propagate_error(error, loop.error);
    return !loop.failed;
}
