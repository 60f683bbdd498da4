#include "stages/schedules/runtime/trace.h"

#include "stages/schedules/runtime/kernel.h"
#include "stages/schedules/runtime/memory.h"
#include "stages/schedules/runtime/run.h"

#include <execinfo.h>
#include <fnmatch.h>
#include <link.h>
#include <stdio.h>

enum {
    SITE_MODULE_SHIFT = 40,
    OWN_FRAMES = 24,
    DEEP_STEPS = 20000, /* unwinding is slow, so only the last steps of a long run get a whole stack */
};

static int add_module(struct dl_phdr_info *info, size_t size, void *data)
{
    WorkerReport *report = runtime->report;
    Module *module = &report->modules[report->module_count];
    module->base = module->end = info->dlpi_addr;
    module->start = UINT64_MAX;
    for (const Elf64_Phdr *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum; part++) {
        if (part->p_type != PT_LOAD)
            continue;
        if (module->start == UINT64_MAX)
            module->start = module->base + part->p_vaddr;
        module->end = module->base + part->p_vaddr + part->p_memsz;
    }
    snprintf(module->path, sizeof module->path, "%s", info->dlpi_name);
    return ++report->module_count == MAX_MODULES;
}

void trace_list_modules(void)
{
    runtime->report->module_count = 0;
    dl_iterate_phdr(add_module, NULL);
}

static const Module *module_of(uintptr_t pc)
{
    const Module *modules = runtime->report->modules;
    for (const Module *module = modules; module < modules + runtime->first_modules; module++)
        if (pc >= module->start && pc < module->end)
            return module;
    return NULL;
}

uint64_t trace_site(uintptr_t pc)
{
    const Module *module = module_of(pc);
    if (!module)
        return (uint64_t)MAX_MODULES << SITE_MODULE_SHIFT | pc % PAGE_BYTES;
    return (uint64_t)(module - runtime->report->modules) << SITE_MODULE_SHIFT | (pc - module->base);
}

bool trace_is_system_code(uintptr_t pc)
{
    const Module *module = module_of(pc);
    return module && *module->path && (!strncmp(module->path, "/lib", 4) || !strncmp(module->path, "/usr/lib", 8));
}

void trace_stack(CallStack *stack, uintptr_t pc, bool deep)
{
    stack->frames[0] = pc;
    stack->frames[1] = 0;
    if (!deep || !pc)
        return;
    void *frames[OWN_FRAMES + MAX_FRAMES];
    Aside aside = kernel_step_aside();
    int count = backtrace(frames, LENGTH(frames)), first = 0;
    if (!module_of(pc))
        trace_list_modules();
    kernel_come_back(aside);
    /* After a signal `pc` is one past the instruction's start, to look like a return address. */
    while (first < count && pc - (uintptr_t)frames[first] > 1)
        first++;
    for (int i = 1; i < MAX_FRAMES; i++)
        stack->frames[i] = first + i < count ? (uintptr_t)frames[first + i] : 0;
}

TextId trace_text(const char *text)
{
    if (!runtime->keeps_texts || !text || !*text)
        return 0;
    Trace *trace = &runtime->report->trace;
    size_t length = strnlen(text, TEXT_BYTES - 1);
    uint64_t hash = 0;
    for (size_t i = 0; i < length; i++)
        hash = hash * 131 + text[i];
    /* Each text takes at least 64 bytes, so the pool is full before the table. */
    for (hash = hash_mix(0, hash);; hash++) {
        TextId *slot = &runtime->text_slots[hash % LENGTH(runtime->text_slots)];
        if (*slot && !strncmp(trace->texts + *slot, text, TEXT_BYTES - 1))
            return *slot;
        if (*slot)
            continue;
        if (trace->text_bytes + 2 * TEXT_BYTES > TEXT_POOL_BYTES)
            return 0;
        *slot = trace->text_bytes + 1;
        memcpy(trace->texts + *slot, text, length);
        trace->text_bytes += (length | 63) + 1;
        return *slot;
    }
}

static bool pattern_matches(const char *pattern, OpKind kind, TextId label, TextId name)
{
    const char *texts = runtime->report->trace.texts, *operation = op_name(kind);
    if (fnmatch(pattern, operation, 0) == 0)
        return true;
    const TextId ids[] = { label, name };
    for (int i = 0; i < 2; i++) {
        char both[2 * TEXT_BYTES];
        snprintf(both, sizeof both, "%s %s", operation, texts + ids[i]);
        if (ids[i] && (fnmatch(pattern, texts + ids[i], 0) == 0 || fnmatch(pattern, both, 0) == 0))
            return true;
    }
    return false;
}

static bool filters_accept(OpKind kind, TextId label, TextId name)
{
    bool any_wanted = false, wanted = false;
    for (uint32_t i = 0; i < runtime->job->filter_count; i++) {
        const char *pattern = runtime->job->filters[i];
        bool excludes = *pattern == '!', matches = pattern_matches(pattern + excludes, kind, label, name);
        if (excludes && matches)
            return false;
        any_wanted |= !excludes;
        wanted |= matches;
    }
    return wanted || !any_wanted;
}

/* A wait goes by its condition, not its mutex. */
static const Object *named_object(const Op *op)
{
    return op->kind == OP_WAIT ? object_at((uintptr_t)op->address) : op->object;
}

bool trace_filter_accepts(const Thread *thread)
{
    if (!runtime->job->filter_count)
        return true;
    TextId name = named_object(&thread->op)->name;
    uint64_t key = (uint64_t)thread->op_label << 40 | (uint64_t)name << 16 | thread->op.kind << 2 | 2;
    uint64_t *known = &runtime->filter_results[hash_mix(0, key) % LENGTH(runtime->filter_results)];
    if ((*known & ~UINT64_C(1)) != key)
        *known = key | filters_accept(thread->op.kind, thread->op_label, name);
    runtime->report->filter_matched |= *known & 1;
    return *known & 1;
}

void trace_begin(void)
{
    Trace *trace = &runtime->report->trace;
    const Run *run = &runtime->run;
    runtime->traced_length =
        runtime->ending.verdict == VERDICT_LIVELOCK && run->stuck_since ? run->stuck_since : run->length;
    runtime->tracing = runtime->keeps_texts = true;
    trace->step_count = 0;
}

void trace_finish(void)
{
    Trace *trace = &runtime->report->trace;
    const Run *run = &runtime->run;
    trace->thread_count = run->thread_count;
    for (uint32_t id = 0; id < run->thread_count; id++) {
        trace->threads[id].start = id ? (uintptr_t)runtime->threads[id].start : 0;
        trace->threads[id].finished = !set_has(run->live, id);
        trace->threads[id].runnable =
            set_has(run->pending, id) && (runtime->threads[id].op.timed || !op_is_blocked(&runtime->threads[id].op));
        if (!runtime->threads[id].awaited)
            trace->threads[id].next.awaited = 0;
    }
}

static TraceThread *traced(const Thread *thread)
{
    return &runtime->report->trace.threads[thread->id];
}

void trace_arrival(Thread *thread)
{
    const Op *op = &thread->op;
    bool releases = op->kind == OP_UNLOCK || op->kind == OP_READ_UNLOCK;
    bool continues = op->kind == OP_WAKE || op->kind == OP_RELOCK || op->kind == OP_PAUSE;
    if (!continues) {
        thread->op_label = thread->label ? thread->label : releases ? op->object->label : 0;
        thread->label = 0;
    }
    if (!runtime->tracing)
        return;
    TraceStep *next = &traced(thread)->next;
    *next = (TraceStep){ .thread = thread->id,
                         .kind = op->kind,
                         .address = (uintptr_t)op->address,
                         .label = op->kind == OP_PAUSE ? 0 : thread->op_label,
                         .name = named_object(op)->name };
    if (op->kind == OP_RELOCK && thread->awaited) {
        next->awaited = thread->awaited->address;
        next->awaited_name = thread->awaited->name;
    }
    trace_stack(&next->stack, op->pc, runtime->run.length + DEEP_STEPS > runtime->traced_length);
}

void trace_step(Thread *thread, bool preempts)
{
    Trace *trace = &runtime->report->trace;
    TraceStep *next = &traced(thread)->next;
    next->number = trace->step_count + 1;
    next->preempts = preempts;
    next->alone = runtime->run.live == set_of(thread->id);
    next->awaited = 0;
    next->timed_out = thread->op.timed && next->kind != OP_PAUSE && (thread->op.unwoken || op_is_blocked(&thread->op));
    if (runtime->run.length <= runtime->traced_length && next->kind != OP_PAUSE)
        trace->steps[trace->step_count++ % MAX_TRACE_STEPS] = *next;
}

void trace_name_thread(const Thread *thread, const char *name)
{
    if (runtime->tracing)
        traced(thread)->name = trace_text(name);
}

void trace_refusal(void)
{
    Trace *trace = &runtime->report->trace;
    if (runtime->tracing && runtime->run.length <= runtime->traced_length)
        trace->steps[(trace->step_count - 1) % MAX_TRACE_STEPS].refused = true;
}

void trace_hold(void)
{
    TraceThread *thread = traced(self);
    if (runtime->tracing && thread->hold_count < MAX_HOLDS)
        thread->holds[thread->hold_count++] = thread->next;
}

void trace_release(const volatile void *address)
{
    TraceThread *thread = traced(self);
    for (uint32_t i = runtime->tracing ? thread->hold_count : 0; i-- > 0;) {
        if (thread->holds[i].address == (uintptr_t)address) {
            thread->holds[i] = thread->holds[--thread->hold_count];
            return;
        }
    }
}

static TraceStep describe_access(unsigned thread, unsigned kind, uintptr_t address)
{
    static const OpKind kinds[] = { OP_READ, OP_WRITE, OP_LOAD, OP_STORE };
    return (TraceStep){ .thread = thread,
                        .kind = kind & ACCESS_FREE ? OP_FREE : kinds[kind],
                        .address = address,
                        .name = object_at(address)->name };
}

void trace_access(unsigned kind, uintptr_t pc)
{
    CallStack *stack = &runtime->raced_stacks[self->id][kind & ACCESS_WRITE];
    if (stack->frames[0] != pc || runtime->raced_unwinds++ < DEEP_STEPS)
        trace_stack(stack, pc, true);
}

void trace_conflict(uintptr_t address, unsigned earlier_thread, unsigned earlier_kind, uintptr_t earlier_pc,
                    unsigned kind, uintptr_t pc)
{
    if (!runtime->tracing)
        return;
    TraceStep *accesses = runtime->report->trace.accesses;
    const CallStack *seen = &runtime->raced_stacks[earlier_thread][earlier_kind & ACCESS_WRITE];
    runtime->ending.has_accesses = true;
    accesses[0] = describe_access(earlier_thread, earlier_kind, address);
    accesses[0].stack = seen->frames[0] == earlier_pc ? *seen : (CallStack){ { earlier_pc } };
    accesses[1] = describe_access(self->id, kind, address);
    /* The use of a lock or a condition is checked as if it were a load. */
    if (kind & ACCESS_ATOMIC && self->op.pc == pc)
        accesses[1].kind = self->op.kind;
    trace_stack(&accesses[1].stack, pc, true);
}
