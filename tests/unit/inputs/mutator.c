/* libFuzzer's hooks. Changed bytes rarely leave JSON valid, so most changes here are made to its values. */
#include "tests/unit/inputs/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_sample(data, size);
    return 0;
}

#define PICK(random, count) ((guint)g_rand_int_range(random, 0, (int)(count)))

/* Appends each value below `parent`, followed by its parent. */
static void list_values(Json *parent, GPtrArray *pairs)
{
    for (Json *value = parent->child; value; value = value->next) {
        g_ptr_array_add(pairs, value);
        g_ptr_array_add(pairs, parent);
        list_values(value, pairs);
    }
}

static Json *replacement_for(const Json *value, const Json *other, GRand *random)
{
    static const char *const odd[] = { "null",    "[]",   "{}",    "[1]",   "[{}]",   "{\"a\":1}",
                                       "[\"a\"]", "\"\"", "\"a\"", "\".\"", "\"$a\"", "true" };
    static const double numbers[] = { 0, -1, 0.5, 1e-320, 3e9, 9e18, -9e18, 1e19, 1e308, -1e308 };
    if (cJSON_IsNumber(value) && PICK(random, 4) > 0)
        return cJSON_CreateNumber(numbers[PICK(random, G_N_ELEMENTS(numbers))]);
    return PICK(random, 3) ? cJSON_Parse(odd[PICK(random, G_N_ELEMENTS(odd))]) : cJSON_Duplicate(other, true);
}

static void change_value(Json *values, GRand *random)
{
    g_autoptr(GPtrArray) pairs = g_ptr_array_new();
    list_values(values, pairs);
    if (pairs->len == 0)
        return;
    guint chosen = 2 * PICK(random, pairs->len / 2);
    /* Half the time a value's parent, as most values are leaves. */
    for (guint i = PICK(random, 2) ? 0 : chosen; i < chosen; i += 2)
        if (pairs->pdata[i] == pairs->pdata[chosen + 1])
            chosen = i;
    Json *value = pairs->pdata[chosen], *parent = pairs->pdata[chosen + 1];
    guint action = PICK(random, 6);
    if (action == 0) {
        cJSON_Delete(cJSON_DetachItemViaPointer(parent, value));
    } else if (action == 1 && cJSON_IsArray(parent)) {
        json_add_copy(parent, NULL, value);
    } else {
        Json *replacement = replacement_for(value, pairs->pdata[2 * PICK(random, pairs->len / 2)], random);
        free(replacement->string);
        replacement->string = g_steal_pointer(&value->string);
        cJSON_ReplaceItemViaPointer(parent, value, replacement);
    }
}

/* Rewrites what follows `start`, if that is a row of JSON values. */
static bool change_json(GString *sample, size_t start, GRand *random)
{
    g_autoptr(Json) values = cJSON_CreateArray();
    const char *next = sample->str + start;
    for (Json *value; (value = cJSON_ParseWithOpts(next, &next, false));)
        json_add(values, NULL, value);
    if (!values->child)
        return false;
    for (guint count = 1 + PICK(random, 2); count > 0; count--)
        change_value(values, random);
    g_string_truncate(sample, start);
    json_each (value, values) {
        json_append(sample, value, JSON_LINE);
        g_string_append_c(sample, '\n');
    }
    return true;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GString) sample = complete_sample(data, size);
    size_t start = strcspn(sample->str, "\n") + 1;
    bool changed = start < sample->len && PICK(random, 8) > 0 && change_json(sample, start, random);
    size = MIN(sample->len, max_size);
    memcpy(data, sample->str, size);
    return changed || start >= size ? size : start + LLVMFuzzerMutate(data + start, size - start, max_size - start);
}
