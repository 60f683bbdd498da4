#include "stages/vcs/timing/parsers.h"

#include "engine/base/text.h"
#include "stages/vcs/timing/facts.h"

/* Each adds the items of `lines` to `items`. */
typedef bool (*Parser)(const GPtrArray *lines, GPtrArray *items, GError **error);

/* git writes a path with odd characters as a C string. */
static char *unquote(const char *text, size_t length)
{
    if (length < 2 || text[0] != '"' || text[length - 1] != '"')
        return g_strndup(text, length);
    g_autoptr(GString) escaped = g_string_new(NULL);
    for (size_t i = 1; i < length - 1; i++) {
        bool is_escape = text[i] == '\\';
        if (is_escape && text[i + 1] == 'a') /* the one that g_strcompress lacks */
            g_string_append(escaped, "\\007");
        else
            g_string_append_len(escaped, text + i, 1 + is_escape);
        i += is_escape;
    }
    return g_strcompress(escaped->str);
}

static bool fail_line(const char *expected, const char *line, GError **error)
{
    return fail(error, "expected %s, but the output has '%.200s'", expected, line);
}

static bool parse_lines(const GPtrArray *lines, GPtrArray *items, GError **error)
{
    for (guint i = 0; i < lines->len; i++)
        g_ptr_array_add(items, g_strdup(lines->pdata[i]));
    return true;
}

/* The first word of each line. */
static bool parse_commit_ids(const GPtrArray *lines, GPtrArray *items, GError **error)
{
    for (guint i = 0; i < lines->len; i++)
        g_ptr_array_add(items, g_strndup(lines->pdata[i], strcspn(lines->pdata[i], " ")));
    return true;
}

static bool parse_json_lines(const GPtrArray *lines, GPtrArray *items, GError **error)
{
    for (guint i = 0; i < lines->len; i++) {
        g_autoptr(Json) value = json_parse(lines->pdata[i], strlen(lines->pdata[i]), NULL);
        if (!cJSON_IsString(value))
            return fail_line("a JSON string", lines->pdata[i], error);
        g_ptr_array_add(items, g_strdup(value->valuestring));
    }
    return true;
}

static Json *parse_document(const GPtrArray *lines, GError **error)
{
    g_autofree char *text = names_join(lines, "\n");
    Json *document = json_parse(text, strlen(text), NULL);
    if (!document)
        fail_line("JSON", text, error);
    return document;
}

static bool parse_json_preview(const GPtrArray *lines, GPtrArray *items, GError **error)
{
    g_autoptr(Json) preview = parse_document(lines, error);
    if (!preview)
        return false;
    const Json *succeeds = json_get(preview, "merge_would_succeed");
    if (!cJSON_IsBool(succeeds))
        return fail_unreadable(error, "the output has no merge_would_succeed");
    json_each (path, json_get(preview, "conflict_files")) {
        if (!cJSON_IsString(path))
            return fail_unreadable(error, "conflict_files holds something other than paths");
        g_ptr_array_add(items, g_strdup(path->valuestring));
    }
    return cJSON_IsTrue(succeeds) == (items->len == 0) ||
           fail(error, "merge_would_succeed and conflict_files disagree");
}

/* The names of the open ones, from a list of {name, status} that stands alone or under "branches". */
static bool parse_json_branches(const GPtrArray *lines, GPtrArray *items, GError **error)
{
    g_autoptr(Json) document = parse_document(lines, error);
    if (!document)
        return false;
    const Json *branches = cJSON_IsArray(document) ? document : json_get(document, "branches");
    json_each (branch, branches) {
        if (!json_text(branch, "name") || !json_text(branch, "status"))
            return fail_unreadable(error, "a branch in the output has no name or status");
        if (text_is(json_text(branch, "status"), "open"))
            g_ptr_array_add(items, g_strdup(json_text(branch, "name")));
    }
    return branches || fail_unreadable(error, "the output has no list of branches");
}

/* "XY path" or "X path". */
static bool parse_status_lines(const GPtrArray *lines, GPtrArray *items, GError **error)
{
    for (guint i = 0; i < lines->len; i++) {
        const char *line = lines->pdata[i];
        size_t length = strlen(line), start = length > 3 && line[2] == ' ' ? 3 : 2;
        if (length <= start || line[start - 1] != ' ')
            return fail_line("a status and a path", line, error);
        g_ptr_array_add(items, unquote(line + start, length - start));
    }
    return true;
}

/* Adds the paths that a rename or copy changes, as the lines after the header at `index` name them. */
static bool add_moved(const GPtrArray *lines, guint index, GPtrArray *items)
{
    static const char *const labels[] = { "rename from ", "rename to ", "copy to " };
    guint before = items->len;
    for (guint i = index + 1; i < lines->len && !g_str_has_prefix(lines->pdata[i], "diff --"); i++) {
        for (size_t label = 0; label < G_N_ELEMENTS(labels); label++) {
            if (g_str_has_prefix(lines->pdata[i], labels[label])) {
                const char *path = (const char *)lines->pdata[i] + strlen(labels[label]);
                g_ptr_array_add(items, unquote(path, strlen(path)));
            }
        }
    }
    return items->len > before;
}

/* "diff --FORMAT a/path b/path". Without renames the two names are of one length, whatever blanks they hold. */
static bool parse_diff_headers(const GPtrArray *lines, GPtrArray *items, GError **error)
{
    for (guint i = 0; i < lines->len; i++) {
        const char *line = lines->pdata[i];
        if (!g_str_has_prefix(line, "diff --") || add_moved(lines, i, items))
            continue;
        const char *names = strchr(line + strlen("diff --"), ' ');
        size_t length = names && names[1] ? strlen(names) / 2 - 1 : 0;
        g_autofree char *before = length ? unquote(names + 1, length) : NULL;
        g_autofree char *after = length ? unquote(names + length + 2, length) : NULL;
        if (!length || !g_str_has_prefix(before, "a/") || !g_str_has_prefix(after, "b/") ||
            !text_is(before + 2, after + 2))
            return fail_line("a header that names one file twice", line, error);
        g_ptr_array_add(items, g_strdup(after + 2));
    }
    return true;
}

static bool parse_tree_then_paths(const GPtrArray *lines, GPtrArray *items, GError **error)
{
    const char *first = lines->len > 0 ? lines->pdata[0] : "";
    size_t digits = strspn(first, "0123456789abcdef");
    if (digits < 40 || first[digits])
        return fail_line("the id of a tree", first, error);
    for (guint i = 1; i < lines->len; i++)
        g_ptr_array_add(items, unquote(lines->pdata[i], strlen(lines->pdata[i])));
    return true;
}

#define FUNCTION_OF(name, function) function,
static const Parser parsers[] = { VCS_PARSERS(FUNCTION_OF) };

GPtrArray *parse_output(const char *parser, const char *text, size_t size, GError **error)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (size_t start = 0, length; start < size; start += length + 1) {
        const char *end = memchr(text + start, '\n', size - start);
        length = end ? (size_t)(end - text) - start : size - start;
        g_ptr_array_add(lines, g_strndup(text + start, length));
    }
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(g_free);
    Parser parse = parser ? parsers[choice_index(parser_names, parser)] : parse_lines;
    return parse(lines, items, error) ? g_steal_pointer(&items) : NULL;
}
