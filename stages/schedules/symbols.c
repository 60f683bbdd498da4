#include "stages/schedules/symbols.h"

#include <inttypes.h>

enum {
    ADDRESSES_AT_ONCE = 4096,
    LONGEST_FUNCTION_NAME = 60,
};

struct Symbols {
    const char *program;
    const WorkerReport *report;
    GHashTable *places;       /* from a return address to the GPtrArray of its frames, which inlining makes several */
    GStrv names[MAX_MODULES]; /* nm's lines, once asked for */
};

static int module_index(const WorkerReport *report, uint64_t address)
{
    for (uint32_t i = 0; i < MIN(report->module_count, MAX_MODULES); i++)
        if (address >= report->modules[i].start && address < report->modules[i].end)
            return (int)i;
    return -1;
}

static const char *module_path(const Symbols *symbols, int index)
{
    return index ? symbols->report->modules[index].path : symbols->program;
}

static bool is_system_path(const char *path)
{
    return g_str_has_prefix(path, "/usr/include/") || g_str_has_prefix(path, "/usr/lib") ||
           g_str_has_prefix(path, "/lib") || strstr(path, "/include/c++/");
}

/* None if the tool is missing or fails: a trace is then poorer, but still right. */
static GStrv output_lines(char **words)
{
    g_autofree char *output = NULL;
    g_spawn_sync(NULL, words, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &output, NULL, NULL,
                 NULL);
    return g_strsplit(output ? output : "", "\n", -1);
}

/* Without a C++ function's parameters. */
static char *short_function_name(const char *name)
{
    const char *anonymous = "(anonymous namespace)::";
    name += g_str_has_prefix(name, anonymous) ? strlen(anonymous) : 0;
    if (strstr(name, "{lambda") || g_str_has_prefix(name, "operator()"))
        return g_strdup(strstr(name, "{lambda") ? "a lambda" : "operator()");
    size_t length = strcspn(name, "(");
    return g_strndup(name, MIN(length, LONGEST_FUNCTION_NAME));
}

static void add_frame(GPtrArray *frames, const char *function, char *place)
{
    char *remark = strstr(place, " (discriminator");
    if (remark)
        *remark = '\0';
    if (g_str_has_prefix(place, "??") || g_str_has_suffix(place, ":?") || is_system_path(place))
        return;
    g_autofree char *file = g_path_get_basename(place), *name = short_function_name(function);
    g_ptr_array_add(frames, g_strdup_printf("%s in %s", file, name));
}

static void look_up(Symbols *symbols, int module, void *const *addresses, guint count)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(words, g_strdup("addr2line"));
    g_ptr_array_add(words, g_strdup("-afiC"));
    g_ptr_array_add(words, g_strconcat("--exe=", module_path(symbols, module), NULL));
    for (guint i = 0; i < count; i++)
        g_ptr_array_add(
            words, g_strdup_printf("%" PRIx64, (uint64_t)addresses[i] - 1 - symbols->report->modules[module].base));
    g_ptr_array_add(words, NULL);
    g_auto(GStrv) lines = output_lines((char **)words->pdata);
    guint seen = 0;
    for (char **line = lines; line[0] && line[1]; line++) {
        if (g_str_has_prefix(*line, "0x")) {
            seen++;
        } else if (seen && seen <= count) {
            add_frame(g_hash_table_lookup(symbols->places, addresses[seen - 1]), line[0], line[1]);
            line++;
        }
    }
}

static void want_stack(Symbols *symbols, const CallStack *stack)
{
    for (int i = 0; i < MAX_FRAMES && stack->frames[i]; i++)
        if (!g_hash_table_contains(symbols->places, (void *)stack->frames[i]))
            g_hash_table_insert(symbols->places, (void *)stack->frames[i], g_ptr_array_new_with_free_func(g_free));
}

static void want_trace(Symbols *symbols, const Trace *trace)
{
    for (uint32_t i = 0; i < MIN(trace->step_count, MAX_TRACE_STEPS); i++)
        want_stack(symbols, &trace->steps[i].stack);
    for (const TraceThread *thread = trace->threads; thread < trace->threads + trace->thread_count; thread++) {
        want_stack(symbols, &thread->next.stack);
        for (uint32_t i = 0; i < thread->hold_count; i++)
            want_stack(symbols, &thread->holds[i].stack);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(trace->accesses); i++)
        want_stack(symbols, &trace->accesses[i].stack);
}

static void look_up_module(Symbols *symbols, int module)
{
    g_autoptr(GPtrArray) addresses = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, symbols->places);
    for (void *address; g_hash_table_iter_next(&iterator, &address, NULL);)
        if (module_index(symbols->report, (uint64_t)address) == module)
            g_ptr_array_add(addresses, address);
    for (guint start = 0; start < addresses->len; start += ADDRESSES_AT_ONCE)
        look_up(symbols, module, addresses->pdata + start, MIN(ADDRESSES_AT_ONCE, addresses->len - start));
}

Symbols *symbols_new(const char *program, const WorkerReport *report, const CallStack *extra)
{
    Symbols *symbols = g_new(Symbols, 1);
    *symbols = (Symbols){ program, report, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref) };
    want_trace(symbols, &report->trace);
    want_stack(symbols, extra);
    for (uint32_t module = 0; module < MIN(report->module_count, MAX_MODULES); module++)
        if (module == 0 || !is_system_path(module_path(symbols, (int)module)))
            look_up_module(symbols, (int)module);
    return symbols;
}

void symbols_free(Symbols *symbols)
{
    g_hash_table_unref(symbols->places);
    for (int i = 0; i < MAX_MODULES; i++)
        g_strfreev(symbols->names[i]);
    g_free(symbols);
}

static void *copy_text(const void *text, void *unused)
{
    return g_strdup(text);
}

GPtrArray *symbols_places(const Symbols *symbols, const CallStack *stack)
{
    GPtrArray *places = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; i < MAX_FRAMES && stack->frames[i]; i++)
        g_ptr_array_extend(places, g_hash_table_lookup(symbols->places, (void *)stack->frames[i]), copy_text, NULL);
    int module = module_index(symbols->report, stack->frames[0]);
    if (places->len || module < 0)
        return places;
    g_autofree char *file = g_path_get_basename(module_path(symbols, module));
    g_ptr_array_add(places,
                    g_strdup_printf("%s+0x%" PRIx64, file, stack->frames[0] - symbols->report->modules[module].base));
    return places;
}

static GStrv module_names(Symbols *symbols, int module)
{
    /* Left to guess the format, nm loads each compiler's plug-in, which takes longer than a replay. */
    const char *words[] = { "nm", "-SC", "--defined-only", "--target=elf64-x86-64", "--", module_path(symbols, module),
                            NULL };
    if (!symbols->names[module])
        symbols->names[module] = output_lines((char **)words);
    return symbols->names[module];
}

char *symbols_name(Symbols *symbols, uint64_t address)
{
    enum {
        NUMBER_WIDTH = 17,
        NAME_COLUMN = 2 * NUMBER_WIDTH + 2
    }; /* "ADDRESS SIZE T name" */
    int module = module_index(symbols->report, address);
    if (module < 0)
        return NULL;
    for (char **line = module_names(symbols, module); *line; line++) {
        if (strlen(*line) <= NAME_COLUMN || (*line)[NUMBER_WIDTH + 1] == ' ')
            continue;
        uint64_t offset = address - symbols->report->modules[module].base - g_ascii_strtoull(*line, NULL, 16);
        if (offset >= g_ascii_strtoull(*line + NUMBER_WIDTH, NULL, 16))
            continue;
        const char *local = strstr(*line, ")::");
        g_autofree char *name = short_function_name(local ? local + 3 : *line + NAME_COLUMN);
        name[strcspn(name, ".[")] = '\0';
        return offset ? g_strdup_printf("%s+%" PRIu64, name, offset) : g_steal_pointer(&name);
    }
    return NULL;
}
