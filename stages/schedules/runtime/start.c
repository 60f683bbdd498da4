/* Under the explorer, the first of the program's constructors takes the process over and never returns. */
#include "stages/schedules/runtime/backend.h"
#include "stages/schedules/runtime/hooks.h"
#include "stages/schedules/runtime/kernel.h"
#include "stages/schedules/runtime/memory.h"
#include "stages/schedules/runtime/picker.h"
#include "stages/schedules/runtime/trace.h"
#include "stages/schedules/runtime/tree.h"
#include "stages/schedules/runtime/worker.h"

#include <asm/hwcap2.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

typedef void (*Constructor)(int, char **, char **);

/* NOLINTBEGIN(bugprone-reserved-identifier): the names of the linker and of the sanitizers. */
extern const Constructor __init_array_start[];
extern void __asan_init(void) __attribute__((weak));
extern typeof(pthread_create) __interceptor_pthread_create __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier) */

__attribute__((used, retain, section(PROTOCOL_SECTION))) static const char mark[] = PROTOCOL_MARK;

static void attach(const char *setting)
{
    char *rest;
    int fd = (int)strtol(setting, &rest, 10);
    struct stat status;
    Shared *shared =
        fstat(fd, &status) < 0 ? MAP_FAILED : mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (shared == MAP_FAILED)
        kernel_fail("mapping the job");
    close(fd);
    const WorkerJob *job = &shared->job;
    bool can_watch = prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, 0) == 0 && !__asan_init;
    bool real_threads = job->lessons.real_threads || !can_watch || !(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE);
    kernel_map(RUNTIME_ADDRESS, sizeof *runtime, real_threads);
    runtime->shared = shared;
    runtime->job = job;
    runtime->report = &shared->reports[strtol(rest, NULL, 10)];
    runtime->real_threads = runtime->report->real_threads = real_threads;
    runtime->watches_calls = can_watch && (job->task != TASK_DEBUG || job->lessons.uses_outside);
    runtime->sanitized = __asan_init;
    runtime->report->gaps = can_watch || __asan_init ? 0 : GAP_UNWATCHED;
}

static void load_job(void)
{
    const WorkerJob *job = runtime->job;
    memcpy(&runtime->report->lessons, &job->lessons, offsetof(Lessons, sites[job->lessons.site_count]));
    runtime->width = job->lessons.threads;
    runtime->max_steps = job->max_steps;
    runtime->spins = job->spins;
    runtime->allow_races = job->allow_races;
    runtime->patient = job->patient;
    runtime->keeps_texts = job->filter_count > 0;
    memory_load_lessons();
    picker_init();
    trace_list_modules();
    runtime->first_modules = runtime->report->module_count;
}

/* Memory of the runtime's own, which is not restored. */
static void *take(uintptr_t *next, size_t size)
{
    void *memory = kernel_map(*next, size, runtime->real_threads);
    *next += (size + PAGE_BYTES - 1) & -(size_t)PAGE_BYTES;
    return memory;
}

static void map_memory(void)
{
    size_t clock_bytes = runtime->width * sizeof(Tick);
    uintptr_t next = TABLES_ADDRESS;
    runtime->object_clocks = take(&next, 2 * clock_bytes * MAX_OBJECTS);
    runtime->tree.nodes = take(&next, tree_node_bytes() * MAX_TREE_STEPS);
    runtime->tree.orders = take(&next, clock_bytes * MAX_TREE_STEPS);
    Tick *clocks = take(&next, 4 * clock_bytes * runtime->width);
    kernel_map(SHADOW_ADDRESS, shadow_bytes(), false);
    kernel_map(HEAP_ADDRESS, ARENA_BYTES * runtime->width, false);
    for (uint32_t id = 0; id < runtime->width; id++, clocks += 4 * runtime->width) {
        Thread *thread = &runtime->threads[id];
        thread->id = id;
        thread->set = set_of(id);
        thread->clock = clocks;
        thread->order = clocks + runtime->width;
        thread->fence_clock = clocks + 2 * runtime->width;
        thread->unfenced_clock = clocks + 3 * runtime->width;
        mprotect(kernel_map((uintptr_t)stack_base(id) - STACK_BYTES, 2 * STACK_BYTES, false), STACK_BYTES, PROT_NONE);
    }
}

/* The originals lie on the first thread's stack, which is not restored. */
static char **copy_texts(char **texts)
{
    size_t count = 0;
    while (texts[count])
        count++;
    char **copy = calloc(count + 1, sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = strdup(texts[i]);
    return copy;
}

/* What the libraries set up on first use is better done once than in every run. */
static void warm_libraries(void)
{
    runtime->libc.create = __interceptor_pthread_create ? __interceptor_pthread_create : REAL(pthread_create);
    runtime->libc.exit = REAL(pthread_exit);
    runtime->libc.key_create = REAL(pthread_key_create);
    runtime->libc.set_specific = REAL(pthread_setspecific);
    hooks_find_originals();
    void *frame;
    backtrace(&frame, 1);
    tzset();
    setvbuf(stdout, malloc(BUFSIZ), runtime->job->task == TASK_SEARCH ? _IOFBF : _IOLBF, BUFSIZ);
    void (*start_iostreams)(void *) = dlsym(RTLD_DEFAULT, "_ZNSt8ios_base4InitC1Ev");
    if (start_iostreams)
        start_iostreams(&frame);
    dlerror();
}

/* A folder has a link for each folder in it, and two more. */
static void refuse_other_threads(void)
{
    struct stat tasks;
    if (stat("/proc/self/task", &tasks) < 0 || tasks.st_nlink <= 3)
        return;
    dprintf(STDERR_FILENO,
            "unsupported: a library starts a thread before the program does, which cannot be scheduled\n");
    kernel_exit(1);
}

static void take_over(int count, char **arguments, char **environment)
{
    const char *setting = getenv(PROTOCOL_VARIABLE);
    if (!setting)
        return;
    refuse_other_threads();
    attach(setting);
    unsetenv(PROTOCOL_VARIABLE);
    runtime->report->started = true;
    runtime->argument_count = count;
    runtime->arguments = copy_texts(arguments);
    environ = copy_texts(environ);
    for (runtime->constructors = __init_array_start; *runtime->constructors++ != take_over;)
        continue;
    load_job();
    warm_libraries();
    map_memory();
    kernel_handle_signals();
    if (!runtime->real_threads)
        fibers_start();
    if (runtime->job->task == TASK_SEARCH)
        worker_search();
    else
        worker_explain();
    runtime->report->finished = true;
    kernel_exit(0);
}

/* Of the constructors with this priority, which clang gives its own, the first file's comes first. */
__attribute__((used, section(".init_array.0"))) static const Constructor first_constructor = take_over;
