#include "stages/measure/counting/counter_selector.h"

#include "engine/base/text.h"
#include "stages/measure/counting/counter_pfm.h"

#include <fnmatch.h>

enum {
    MAX_SELECTOR_BYTES = 200,
    MAX_HEX_DIGITS = 16,
};

/* Those of the build's C library. */
static const char *const syscall_names[] = {
#include "syscall_names.inc"
};

static void selected_free(Selected *selected)
{
    g_free(selected->name);
    g_free(selected->tracepoint);
    g_free(selected->absence);
    g_free(selected);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selected, selected_free)

GPtrArray *selection_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)selected_free);
}

const Selected *selection_find(const GPtrArray *selection, const char *name)
{
    for (guint i = 0; i < selection->len; i++)
        if (text_is(((const Selected *)selection->pdata[i])->name, name))
            return selection->pdata[i];
    return NULL;
}

static bool fires_in_kernel(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_TRACEPOINT ||
           (attr->type == PERF_TYPE_SOFTWARE &&
            (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES || attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
             attr->config == PERF_COUNT_SW_CGROUP_SWITCHES));
}

static EngineNarrowing narrowing_of(const struct perf_event_attr *attr)
{
    if (fires_in_kernel(attr))
        return ENGINE_NARROW_NEVER;
    bool is_clock = attr->type == PERF_TYPE_SOFTWARE &&
                    (attr->config == PERF_COUNT_SW_TASK_CLOCK || attr->config == PERF_COUNT_SW_CPU_CLOCK);
    return is_clock ? ENGINE_NARROW_FREELY : ENGINE_NARROW_LABELLED;
}

static Selected *selected_new(const char *name, const Counter *counter)
{
    Selected *selected = g_new0(Selected, 1);
    selected->name = g_strdup(name);
    selected->counter = counter;
    selected->tracepoint = g_strdup(counter->tracepoint);
    selected->attr.type = counter->source == COUNTER_TRACEPOINT ? PERF_TYPE_TRACEPOINT : counter->type;
    selected->attr.config = counter->config;
    selected->narrowing = narrowing_of(&selected->attr);
    return selected;
}

static bool append(GPtrArray *selection, Selected *taken, GError **error)
{
    g_autoptr(Selected) selected = taken;
    if (selection_find(selection, selected->name))
        return true;
    g_ptr_array_add(selection, g_steal_pointer(&selected));
    /* Each of the two kinds of ratio may need two more events. */
    return selection->len <= ENGINE_MAX_EVENTS - 4 ||
           fail_usage(error, "that makes more than %d counters, which is the limit", ENGINE_MAX_EVENTS - 4);
}

/* `modifier` is what follows the event's name: nothing, or a colon and the modes to count in. */
static bool set_scope(Selected *selected, const char *modifier, GError **error)
{
    if (!*modifier)
        return true;
    if (!g_strv_contains((const char *const[]){ ":u", ":k", ":uk", ":ku", NULL }, modifier))
        return fail_usage(error, "expected :u, :k or :uk after the event, found '%s'", modifier);
    if (selected->counter->source != COUNTER_PERF || selected->narrowing != ENGINE_NARROW_LABELLED)
        return fail_usage(error, "%s cannot be split into user and kernel mode", selected->counter->name);
    selected->attr.exclude_user = !strchr(modifier, 'u');
    selected->attr.exclude_kernel = !strchr(modifier, 'k');
    selected->attr.exclude_hv = true;
    selected->narrowing = ENGINE_NARROW_NEVER;
    return true;
}

static bool add_raw(GPtrArray *selection, const char *selector, const char *rest, GError **error)
{
    size_t digits = *rest == 'r' ? strspn(rest + 1, "0123456789abcdefABCDEF") : 0;
    if (digits == 0 || digits > MAX_HEX_DIGITS || (rest[1 + digits] && rest[1 + digits] != ':'))
        return fail_usage(error, "expected 'r' and up to %d hex digits, as in raw:r20d1", MAX_HEX_DIGITS);
    g_autoptr(Selected) selected = selected_new(selector, &counter_of_raw);
    selected->attr.type = PERF_TYPE_RAW;
    selected->attr.config = g_ascii_strtoull(rest + 1, NULL, 16);
    return set_scope(selected, rest + 1 + digits, error) && append(selection, g_steal_pointer(&selected), error);
}

static bool add_pfm(GPtrArray *selection, const char *selector, const char *rest, GError **error)
{
    g_autoptr(Selected) selected = selected_new(selector, &counter_of_pfm);
    selected->narrowing = ENGINE_NARROW_NEVER;
    if (!pfm_encode(rest, &selected->attr, &selected->absence, error))
        return false;
    if (!selected->absence && selected->attr.exclude_kernel && fires_in_kernel(&selected->attr))
        selected->absence = g_strdup("it happens only in the kernel, so it would read 0; add :k");
    return append(selection, g_steal_pointer(&selected), error);
}

/* A few tracepoints are named after the kernel's function, not after the call. */
static const char *traced_name(const char *call)
{
    static const char *const renamed[][2] = {
        { "stat", "newstat" },   { "lstat", "newlstat" }, { "fstat", "newfstat" },
        { "uname", "newuname" }, { "umount2", "umount" }, { "sendfile", "sendfile64" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(renamed); i++)
        if (text_is(call, renamed[i][0]))
            return renamed[i][1];
    return call;
}

static bool is_glob(const char *text)
{
    return strpbrk(text, "*?[") != NULL;
}

static bool fail_unmatched(const char *pattern, const char *noun, const GPtrArray *names, GError **error)
{
    g_autofree char *suggestion = names_suggest(names, pattern);
    return fail_usage(error, is_glob(pattern) ? "it matches no %s%s" : "there is no such %s%s", noun, suggestion);
}

static bool add_syscalls(GPtrArray *selection, const char *selector, const char *rest, GError **error)
{
    const char *pattern = g_str_has_prefix(rest, "sys_enter_") ? rest + strlen("sys_enter_") : rest;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    bool matched = false;
    for (size_t i = 0; i < G_N_ELEMENTS(syscall_names); i++) {
        const char *call = syscall_names[i];
        g_ptr_array_add(names, (void *)call);
        bool as_traced = text_is(pattern, traced_name(call));
        if (!as_traced && fnmatch(pattern, call, FNM_NOESCAPE) != 0)
            continue;
        matched = true;
        g_autofree char *name =
            g_strdup_printf("%.*s%s", (int)(pattern - selector), selector, as_traced ? pattern : call);
        Selected *selected = selected_new(name, &counter_of_syscall);
        selected->tracepoint = g_strconcat("syscalls/sys_enter_", traced_name(call), NULL);
        selected->narrowing = ENGINE_NARROW_FREELY; /* it fires with the caller's registers */
        if (!append(selection, selected, error))
            return false;
    }
    return matched || fail_unmatched(pattern, "system call", names, error);
}

GPtrArray *selector_generic_names(void)
{
    GPtrArray *names = g_ptr_array_new();
    for (size_t i = 0; i < STANDARD_METRICS; i++)
        g_ptr_array_add(names, (void *)standard_metrics[i].name);
    for (const Counter *counter = counter_catalog; counter->name; counter++) {
        g_ptr_array_add(names, (void *)counter->name);
        if (counter->alias)
            g_ptr_array_add(names, (void *)counter->alias);
    }
    return names;
}

static bool matches(const char *pattern, const char *name)
{
    return name && fnmatch(pattern, name, FNM_NOESCAPE) == 0;
}

static bool add_generic(GPtrArray *selection, const char *selector, GError **error)
{
    const char *modifier = strchrnul(selector, ':');
    g_autofree char *pattern = text_is(selector, "all") ? g_strdup("*") : g_strndup(selector, modifier - selector);
    bool matched = false;
    for (size_t i = 0; i < STANDARD_METRICS && !*modifier; i++)
        matched |= matches(pattern, standard_metrics[i].name); /* every run has it already */
    for (const Counter *counter = counter_catalog; counter->name; counter++) {
        const char *spelt = matches(pattern, counter->name) ? counter->name : counter->alias;
        if (!matches(pattern, spelt))
            continue;
        matched = true;
        g_autofree char *name = g_strconcat(spelt, modifier, NULL);
        g_autoptr(Selected) selected = selected_new(name, counter);
        if (!set_scope(selected, modifier, error) || !append(selection, g_steal_pointer(&selected), error))
            return false;
    }
    if (!matched && *modifier && strspn(modifier + 1, "uk") != strlen(modifier + 1))
        return fail_usage(error, "there is no prefix '%s:'; expected raw:, pfm: or sc:", pattern);
    g_autoptr(GPtrArray) names = selector_generic_names();
    return matched || fail_unmatched(pattern, "metric", names, error);
}

static bool add_any(GPtrArray *selection, const char *selector, GError **error)
{
    static const struct {
        const char *prefix;
        bool (*add)(GPtrArray *selection, const char *selector, const char *rest, GError **error);
    } sources[] = { { "raw:", add_raw }, { "pfm:", add_pfm }, { "sc:", add_syscalls }, { "syscalls:", add_syscalls } };
    if (strpbrk(selector, ", "))
        return fail_usage(error, "a selector holds no comma or space; write several as a list");
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        if (g_str_has_prefix(selector, sources[i].prefix))
            return sources[i].add(selection, selector, selector + strlen(sources[i].prefix), error);
    return add_generic(selection, selector, error);
}

bool selection_add(GPtrArray *selection, const char *selector, GError **error)
{
    if (strlen(selector) > MAX_SELECTOR_BYTES)
        return fail_usage(error, "a counter's selector is longer than %d bytes", MAX_SELECTOR_BYTES);
    return selection_find(selection, selector) || add_any(selection, selector, error) ||
           fail_prefix(error, "counter '%s'", selector);
}

bool selector_is_single(const char *text)
{
    return counter_find(text) || (strchr(text, ':') && !is_glob(text));
}
