#include "tests/unit/check.h"

#include "engine/base/files.h"
#include "engine/manifest/bind.h"
#include "engine/manifest/manifest.h"

static const Field size_fields[] = {
    { "files", FIELD_INT, "How many.", .required = true, .min = 1 },
    { "bytes", FIELD_BYTES, "How large.", .fallback = "1KiB" },
    { 0 },
};
static const Section sizes = { "sizes", "size", "generate/a", size_fields };
static const Lane lane = { .sections = (const Section *const[]){ &sizes, NULL } };
static const Registry registry = { (const Stage *const[]){ NULL }, (const Lane *const[]){ &lane, NULL } };

/* The bound entry `it` of a manifest that includes `base` and has `own`, or the message about it. */
static char *bind_it(const char *base, const char *own)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *base_path = g_build_filename(folder, "base.yaml", NULL);
    g_autofree char *path = g_build_filename(folder, "m.yaml", NULL);
    g_autofree char *text =
        g_strconcat("version: 1\nname: m\nsteps: {s: {}}\nvars: {n: 7}\ninclude: base.yaml\n", own, NULL);
    assert_true(file_write(base_path, base, strlen(base), NULL) && file_write(path, text, strlen(text), NULL));
    g_autoptr(GError) error = NULL;
    g_autoptr(Manifest) manifest = manifest_load(&registry, path, NULL, &error);
    path_remove(folder, NULL);
    if (error)
        return g_strdup(error->message);
    g_auto(Binder) binder;
    binder_init(&binder, manifest_scope(manifest));
    g_autoptr(Json) bound = bind_catalog_entry(&binder, catalog_find(manifest->catalog, &sizes, "it"), NULL);
    return g_strdelimit(json_print(bound, JSON_CANONICAL), "\"", '\'');
}

static void entries_replace_extend_and_refuse(void **state)
{
    static const char base[] = "sizes: {it: {files: 1, bytes: 2}, small: {files: 3}}";
    static const char *const cases[][2] = {
        { "", "{'bytes':2,'files':1,'name':'it'}" },
        { "sizes: {it: {files: $n}}", "{'bytes':1024,'files':7,'name':'it'}" },
        { "sizes: {it: {like: it, files: 010}}", "{'bytes':2,'files':10,'name':'it'}" },
        { "sizes: {it: {like: small}}", "{'bytes':1024,'files':3,'name':'it'}" },
        { "sizes: {it: {like: smal}}", "m.yaml:6:20: unknown size 'smal'; did you mean 'small'?" },
        { "sizes: {a: {like: b}, b: {like: a}}", "'like' forms a cycle" },
        { "sizes: {unused: {files: 0}}", "'files' takes a whole number of at least 1, but found '0'" },
        { "sizes: {it: {for: generate/b}}", "did you mean 'generate/a'?" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *found = bind_it(base, cases[i][0]);
        assert_string_equal(strstr(found, cases[i][1]) ? cases[i][1] : found, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_replace_extend_and_refuse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
