#include "stages/measure/command/plain_words.h"

#include "engine/base/text.h"

#define BLANKS " \t"
#define SPECIAL "|&;()<>`*?[\n"

typedef struct {
    const char *next;
    const Json *variables;
    GStrvBuilder *words;
    GString *word;
    bool started; /* "" is a word too */
} Reader;

static void add_letter(Reader *reader, char letter)
{
    g_string_append_c(reader->word, letter);
    reader->started = true;
}

static void end_word(Reader *reader)
{
    if (reader->started)
        g_strv_builder_add(reader->words, reader->word->str);
    g_string_truncate(reader->word, 0);
    reader->started = false;
}

/* Each of these starts after the character that announced it. */
static bool read_variable(Reader *reader, bool quoted)
{
    bool braced = *reader->next == '{';
    size_t length = identifier_length(reader->next + braced);
    g_autofree char *name = g_strndup(reader->next + braced, length);
    const char *value = json_text(reader->variables, name);
    /* bash joins lines first, so a name may go on in the next. */
    if (!value || (braced ? reader->next[1 + length] != '}' : g_str_has_prefix(reader->next + length, "\\\n")))
        return false;
    reader->next += length + (braced ? 2 : 0);
    for (; *value; value++) {
        if (!quoted && strchr(BLANKS "\n", *value))
            end_word(reader);
        else
            add_letter(reader, *value);
    }
    return true;
}

static bool read_escape(Reader *reader, bool quoted)
{
    char letter = *reader->next;
    if (!letter)
        return false;
    if (quoted && !strchr("$`\"\\\n", letter))
        add_letter(reader, '\\');
    if (letter != '\n')
        add_letter(reader, letter);
    reader->next++;
    return true;
}

static bool read_quoted(Reader *reader, char quote)
{
    reader->started = true;
    for (char letter; (letter = *reader->next++) != quote;) {
        bool expands = quote == '"' && letter && strchr("$\\`", letter);
        if (!letter || (expands && (letter == '`' || !(letter == '$' ? read_variable : read_escape)(reader, true))))
            return false;
        if (!expands)
            add_letter(reader, letter);
    }
    return true;
}

/* Braces expand unless they are empty, as find's are. A tilde expands at the start, and in what looks like a value. */
static bool is_special(const Reader *reader, char letter)
{
    if (letter == '{')
        return *reader->next != '}';
    if (letter == '~' && reader->word->len > 0)
        return strchr("=:", reader->word->str[reader->word->len - 1]) != NULL;
    return strchr(SPECIAL, letter) || (!reader->started && strchr("~#", letter));
}

static bool read_letter(Reader *reader)
{
    char letter = *reader->next++;
    if (letter == '\'' || letter == '"')
        return read_quoted(reader, letter);
    if (letter == '$' || letter == '\\')
        return (letter == '$' ? read_variable : read_escape)(reader, false);
    if (is_special(reader, letter))
        return false;
    if (strchr(BLANKS, letter))
        end_word(reader);
    else
        add_letter(reader, letter);
    return true;
}

GStrv plain_words(const char *command, const Json *variables)
{
    g_autofree char *text = g_strstrip(g_strdup(command));
    const char *after_name = text + identifier_length(text);
    if (after_name > text && (*after_name == '=' || g_str_has_prefix(after_name, "+=")))
        return NULL;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autoptr(GString) word = g_string_new(NULL);
    Reader reader = { text, variables, words, word };
    while (*reader.next)
        if (!read_letter(&reader))
            return NULL;
    end_word(&reader);
    g_auto(GStrv) result = g_strv_builder_end(words);
    return result[0] ? g_steal_pointer(&result) : NULL;
}
