#include "stages/vcs/script.h"

#include "engine/base/text.h"

enum {
    MAX_MACRO_DEPTH = 16,
    MAX_LINES = 10000,
    MAX_WORD_BYTES = 64 * 1024,
};

#define PLACE_NAMES "workspace", "peer", "server", "scratch", "saved", "spare", "arm"

const char *const place_names[] = { PLACE_NAMES, NULL };
static const char *const placeholder_names[] = {
    PLACE_NAMES,   "home",       "export",    "paths",        "fixture", "import", "program", "url",
    "port",        "secret",     "main",      "side",         "base",    "rival",  "tmp",     "hot",
    "quoted_main", "quoted_hot", "log_limit", "ignore_rules", "branch",  "kept",   "run",     NULL,
};
G_STATIC_ASSERT(G_N_ELEMENTS(placeholder_names) == PLACEHOLDER_COUNT + 1);

const char *const set_names[] = { "modified", "side",  "base",      "conflict", "deleted",
                                  "renamed",  "added", "new-names", "binaries", NULL };
G_STATIC_ASSERT(G_N_ELEMENTS(set_names) == SET_COUNT + 1);

static const char *const action_names[] = { "edit", "dirty", "undirty", "copy", "remove", "serve", NULL };

static const struct {
    guint least, most;
    const char *usage;
} action_arguments[] = {
    [ACTION_EDIT] = { 1, 2, "edit SET [LABEL]" }, [ACTION_DIRTY] = { 0, 0, "dirty" },
    [ACTION_UNDIRTY] = { 0, 0, "undirty" },       [ACTION_COPY] = { 2, 2, "copy FROM TO" },
    [ACTION_REMOVE] = { 1, 1, "remove PATH" },    [ACTION_SERVE] = { 0, 0, "serve" },
};

const Field script_word_field = { "word", FIELD_TEXT, .verbatim = true };

static const Field line_members[] = {
    { "run", FIELD_LIST, "A program and its arguments.", .element = &script_word_field, .verbatim = true },
    { "do", FIELD_TEXT, "An action or macro, and its arguments.", .verbatim = true },
    { "in", FIELD_CHOICE, "The folder to run in; by default the workspace, or that of the calling line.",
      .choices = place_names },
    { "exit", FIELD_INT, "The exit status that `run` must end with, if not 0.", .max = 255 },
    { "keep", FIELD_BOOL, "The first line that `run` prints is $kept in later scripts." },
    { 0 },
};

static const Field line_forms[] = {
    { "do", FIELD_TEXT, .verbatim = true },
    { "run", FIELD_LIST, .element = &script_word_field, .verbatim = true },
    { "line", FIELD_OBJECT, .fields = line_members, .verbatim = true },
    { 0 },
};

const Field script_line_field = { "line", FIELD_ONE_OF, .fields = line_forms, .verbatim = true };

typedef struct {
    const Json *macros;
    const char *const *values;
    GPtrArray *instructions;
    int lines;
} Expansion;

/* What a macro's lines inherit from the line that calls it. */
typedef struct {
    char **words; /* its name, then $1, $2 and so on; NULL outside macros */
    Placeholder place;
    int depth;
} Call;

int choice_index(const char *const *choices, const char *name)
{
    for (int i = 0; choices[i]; i++)
        if (text_is(choices[i], name))
            return i;
    return -1;
}

static bool fail_choice(const char *noun, const char *name, const char *const *choices, const Json *more,
                        GError **error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (const char *const *choice = choices; *choice; choice++)
        g_ptr_array_add(known, (void *)*choice);
    json_each (member, more)
        g_ptr_array_add(known, member->string);
    g_autofree char *suggestion = names_suggest(known, name);
    return fail(error, "unknown %s '%s'%s", noun, name, suggestion);
}

static const char *look_up(const char *name, const char *const *values, char **call, GError **error)
{
    int64_t position;
    if (parse_integer(name, &position)) {
        if (call && position >= 1 && position < g_strv_length(call))
            return call[position];
        fail(error, "no argument was given for $%s", name);
        return NULL;
    }
    int index = choice_index(placeholder_names, name);
    if (index >= 0)
        return values ? values[index] : placeholder_names[index];
    fail_choice("placeholder", name, placeholder_names, NULL, error);
    return NULL;
}

/* `text` follows a dollar sign. Returns what follows the placeholder. */
static const char *append_placeholder(GString *word, const char *text, const char *const *values, char **call,
                                      GError **error)
{
    if (*text == '$') {
        g_string_append_c(word, '$');
        return text + 1;
    }
    bool braced = *text == '{';
    const char *start = text + braced;
    size_t length = g_ascii_isdigit(*start) ? 1 : identifier_length(start);
    if (length == 0 || (braced && start[length] != '}')) {
        fail(error, "'$' must start $name or ${name}; write $$ for a dollar sign");
        return NULL;
    }
    g_autofree char *name = g_strndup(start, length);
    const char *value = look_up(name, values, call, error);
    if (value)
        g_string_append(word, value);
    return value ? start + length + braced : NULL;
}

static char *expand_word(const char *text, const char *const *values, char **call, GError **error)
{
    g_autoptr(GString) word = g_string_new(NULL);
    while (*text) {
        if (*text != '$')
            g_string_append_c(word, *text++);
        else if (!(text = append_placeholder(word, text + 1, values, call, error)))
            return NULL;
        if (word->len > MAX_WORD_BYTES) {
            fail(error, "a word is longer than %s", format_bytes(MAX_WORD_BYTES).text);
            return NULL;
        }
    }
    return g_string_free(g_steal_pointer(&word), false);
}

/* `line` is a list of words, or a text in which blanks part them. No value is ever split. */
static char **expand_words(const Json *line, const char *const *values, char **call, GError **error)
{
    g_autoptr(GPtrArray) written = g_ptr_array_new();
    g_auto(GStrv) parts = g_strsplit_set(cJSON_IsString(line) ? line->valuestring : "", " \t\n", -1);
    for (char **part = parts; *part; part++)
        if (**part)
            g_ptr_array_add(written, *part);
    json_each (word, line)
        g_ptr_array_add(written, word->valuestring);
    if (written->len == 0) {
        fail(error, "it is empty");
        return NULL;
    }
    g_auto(GStrv) words = g_new0(char *, written->len + 1);
    for (guint i = 0; i < written->len; i++)
        if (!(words[i] = expand_word(written->pdata[i], values, call, error)))
            return NULL;
    return g_steal_pointer(&words);
}

char *script_expand_text(const char *text, const char *const *values, GError **error)
{
    return expand_word(text, values, NULL, error);
}

char **script_expand_words(const Json *words, const char *const *values, GError **error)
{
    return expand_words(words, values, NULL, error);
}

static void instruction_free(void *data)
{
    Instruction *instruction = data;
    g_strfreev(instruction->words);
    g_free(instruction);
}

static bool check_action(int action, char **words, const Json *macros, GError **error)
{
    if (action < 0)
        return fail_choice("action or macro", words[0], action_names, macros, error);
    guint count = g_strv_length(words) - 1;
    if (count < action_arguments[action].least || count > action_arguments[action].most)
        return fail(error, "expected '%s'", action_arguments[action].usage);
    return action != ACTION_EDIT || choice_index(set_names, words[1]) >= 0 ||
           fail_choice("path set", words[1], set_names, NULL, error);
}

static bool expand_lines(Expansion *expansion, const Json *script, const Call *call, GError **error);

static bool expand_line(Expansion *expansion, const Json *line, const Call *call, GError **error)
{
    const Json *command = cJSON_IsArray(line) ? line : json_get(line, "run");
    const Json *named = cJSON_IsString(line) ? line : json_get(line, "do");
    if (!command == !named || (named && (json_has(line, "exit") || json_has(line, "keep"))))
        return fail(error, "expected either 'run' or 'do', and 'exit' and 'keep' only with 'run'");
    g_auto(GStrv) words = expand_words(command ? command : named, expansion->values, call->words, error);
    if (!words)
        return false;
    Placeholder place =
        json_has(line, "in") ? (Placeholder)choice_index(place_names, json_text(line, "in")) : call->place;
    const Json *macro = named ? json_get(expansion->macros, words[0]) : NULL;
    if (macro && call->depth == MAX_MACRO_DEPTH)
        return fail(error, "macros call themselves, or nest more than %d deep", MAX_MACRO_DEPTH);
    if (macro)
        return expand_lines(expansion, macro, &(Call){ words, place, call->depth + 1 }, error) ||
               fail_prefix(error, "macro '%s'", words[0]);
    int action = command ? ACTION_COMMAND : choice_index(action_names, words[0]);
    if (named && !check_action(action, words, expansion->macros, error))
        return false;
    Instruction instruction = { action, g_steal_pointer(&words), place, (int)json_int(line, "exit"),
                                json_bool(line, "keep") };
    g_ptr_array_add(expansion->instructions, g_memdup2(&instruction, sizeof instruction));
    return true;
}

static bool expand_lines(Expansion *expansion, const Json *script, const Call *call, GError **error)
{
    int number = 0;
    json_each (line, script) {
        number++;
        if (++expansion->lines > MAX_LINES)
            return fail(error, "expands to more than %d lines", MAX_LINES);
        if (!expand_line(expansion, line, call, error))
            return fail_prefix(error, "line %d", number);
    }
    return true;
}

GPtrArray *script_expand(const Json *script, const Json *macros, const char *const *values, GError **error)
{
    g_autoptr(GPtrArray) instructions = g_ptr_array_new_with_free_func(instruction_free);
    Expansion expansion = { macros, values, instructions };
    bool expanded = expand_lines(&expansion, script, &(Call){ .place = PLACE_WORKSPACE }, error);
    return expanded ? g_steal_pointer(&instructions) : NULL;
}
