#include "stages/measure/report/footing.h"

#include "engine/plan/words.h"
#include "stages/measure/command/time_command.h"
#include "stages/measure/report/contrast.h"
#include "stages/stages.h"

/* Each has the names and literal words of some commands. */
typedef struct {
    GHashTable *baseline, *others;
} Mentions;

static void copy_members(Json *to, const Json *from, const char *const *keys)
{
    for (; *keys; keys++)
        if (json_has(from, *keys))
            json_add_copy(to, *keys, json_get(from, *keys));
}

static void find_mentions(const Json *value, GHashTable *words)
{
    if (cJSON_IsString(value) && !text_is(value->string, "name")) {
        words_find_names(value->valuestring, words);
        words_find_literals(value->valuestring, words);
    }
    json_each (member, value)
        find_mentions(member, words);
}

/* What only the other subjects mention is under test. What they share with the baseline, or nobody names, is the
 * fixture; but a program that the baseline does not name may be just a tool, such as cc. */
static void sort_members(Json *footing, const Json *identity, const char *key, const char *noun, Mentions mentions)
{
    g_autofree char *rehearsal = g_strconcat(stage_calibrate.name, ".", NULL);
    json_each (member, cJSON_IsObject(json_get(identity, key)) ? json_get(identity, key) : NULL) {
        bool by_baseline = g_hash_table_contains(mentions.baseline, member->string);
        bool by_others = g_hash_table_contains(mentions.others, member->string);
        if (!by_baseline && (by_others || text_is(key, "programs") || g_str_has_prefix(member->string, rehearsal)))
            continue;
        g_autofree char *name = g_strdup_printf("%s '%s'", noun, member->string);
        json_add_copy((Json *)json_get(footing, by_baseline && !by_others ? "reference" : "fixture"), name,
                      json_has(member, "sha256") ? json_get(member, "sha256") : member);
    }
}

static void add_commands(Json *footing, const Json *identity, const char *baseline)
{
    g_autoptr(GHashTable) by_baseline = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_others = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(Json) subjects = time_command_subjects(json_get(identity, "fields"));
    json_each (subject, subjects)
        find_mentions(subject, text_is(json_text(subject, "name"), baseline) ? by_baseline : by_others);
    json_add_copy((Json *)json_get(footing, "reference"), "commands", json_find(subjects, "name", baseline));
    Mentions mentions = { by_baseline, by_others };
    sort_members(footing, identity, "inputs", "input", mentions);
    sort_members(footing, identity, "vars", "var", mentions);
    sort_members(footing, identity, "env", "env", mentions);
    sort_members(footing, identity, "programs", "program", mentions);
}

/* A build may hold the path that it was made in, and so be other bytes each time that the cache has lost it. */
static void add_makers(Json *footing, const StepIndex *index, const Json *step)
{
    Json *makers = json_add_object(footing, "makers");
    json_each (origin, json_get(step, "from")) {
        g_autofree char *name = g_strdup_printf("input '%s'", origin->string);
        if (!json_has(json_get(footing, "reference"), name))
            continue;
        const char *output;
        g_autoptr(GPtrArray) producers = step_index_producers(index, origin->valuestring, &output);
        const Json *maker = producers->len == 1 ? producers->pdata[0] : NULL;
        if (json_bool(maker, "deterministic") && json_first(json_get(json_get(maker, "identity"), "inputs")))
            json_add_format(makers, name, "%s.%s", json_text(maker, "key"), output);
    }
}

Json *footing_new(const StepIndex *index, const Json *step, const Json *summary, const char *baseline)
{
    static const char *const fixture_facts[] = { "fixture_spec_sha256", "fixture_manifest_sha256", NULL };
    static const char *const reference_facts[] = { "program_sha256", "program_version", NULL };
    Json *footing = cJSON_CreateObject();
    json_add_copy(footing, "host", json_get(summary, "host"));
    copy_members(json_add_object(footing, "fixture"), json_get(summary, "facts"), fixture_facts);
    Json *reference = json_add_object(footing, "reference");
    if (!baseline)
        return footing;
    if (text_is(json_text(step, "kind"), kind_time_command.name))
        add_commands(footing, json_get(step, "identity"), baseline);
    copy_members(reference, json_get(json_find(json_get(summary, "subjects"), "name", baseline), "facts"),
                 reference_facts);
    add_makers(footing, index, step);
    return footing;
}

static bool share(const Json *footing, const Json *other, const char *part, const char *name)
{
    return cJSON_Compare(json_get(json_get(footing, part), name), json_get(json_get(other, part), name), true);
}

static const char *first_unmatched(const Json *footing, const Json *other, const char *part)
{
    json_each (member, json_get(footing, part))
        if (!share(footing, other, part, member->string) && !share(footing, other, "makers", member->string))
            return member->string;
    return NULL;
}

char *footing_change(const Json *before, const Json *now, bool fleet)
{
    static const char *const parts[] = { "reference", "fixture" };
    if (!(fleet ? hosts_are_alike : hosts_are_same)(json_get(before, "host"), json_get(now, "host")))
        return g_strdup("new host");
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        const char *name = first_unmatched(now, before, parts[i]);
        if (name || (name = first_unmatched(before, now, parts[i])))
            return g_strdup_printf("new %s (%s)", parts[i], name);
    }
    return NULL;
}
