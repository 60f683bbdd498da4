#include "engine/plan/words.h"

#include "engine/base/text.h"

#define BLANKS " \t\r\n"
#define OPERATORS "|&;()<>`"

enum {
    MAX_QUOTE_DEPTH = 4,
};

static const char *add_name(const char *text, GHashTable *names)
{
    size_t length = identifier_length(text);
    if (length > 0)
        g_hash_table_add(names, g_strndup(text, length));
    return text + length;
}

void words_find_names(const char *command, GHashTable *names)
{
    int arithmetic_depth = 0, brace_depth = 0;
    for (const char *next = command; *next;) {
        /* Within braces, offsets and subscripts are arithmetic too. */
        if ((arithmetic_depth > 0 || brace_depth > 0) && identifier_length(next) > 0) {
            next = add_name(next, names);
            continue;
        }
        if (*next == '(' && (arithmetic_depth > 0 || next[1] == '('))
            arithmetic_depth++;
        else if (*next == ')' && arithmetic_depth > 0)
            arithmetic_depth--;
        else if (*next == '$' && next[1] == '{')
            brace_depth++;
        else if (*next == '}' && brace_depth > 0)
            brace_depth--;
        next = *next == '$' ? add_name(next + 1, names) : next + 1;
    }
}

/* Reads one word into `word` without its quotes, and returns what follows it. */
static const char *read_word(const char *next, GString *word)
{
    for (char quote = 0; *next && (quote || !strchr(BLANKS OPERATORS, *next)); next++) {
        if (*next == '\\' && next[1] && quote != '\'') {
            if (*++next != '\n')
                g_string_append_c(word, *next);
        } else if (*next == quote) {
            quote = 0;
        } else if (!quote && (*next == '\'' || *next == '"')) {
            quote = *next;
        } else {
            g_string_append_c(word, *next);
        }
    }
    return next;
}

static void add_candidate(const char *word, GHashTable *words)
{
    if (*word && !strchr(word, '$') && (*word == '/' || !strpbrk(word, "/" BLANKS)))
        g_hash_table_add(words, g_strdup(word));
}

/* The programs in ${CC:-gcc} and {gzip,zstd}. */
static void add_within_braces(const char *word, GHashTable *words)
{
    for (const char *mark = word; (mark = strpbrk(mark, "{,:")); mark++) {
        bool is_default = *mark == ':' && mark[1] && strchr("-=+", mark[1]);
        if (!is_default && *mark != ',' && (*mark != '{' || mark > word))
            continue;
        const char *start = mark + 1 + is_default;
        g_autofree char *part = g_strndup(start, strcspn(start, "{},:"));
        add_candidate(part, words);
    }
}

/* Also finds the program in CC=gcc, --with=/a/file and -f/a/file. */
static void add_word(const char *word, GHashTable *words)
{
    add_candidate(word, words);
    const char *equals = strchr(word, '=');
    if (equals)
        add_candidate(equals + 1, words);
    if (word[0] == '-' && word[1] && word[2] == '/')
        add_candidate(word + 2, words);
    if (strchr(word, '{'))
        add_within_braces(word, words);
}

static void find_literals(const char *text, int depth, GHashTable *words)
{
    g_autoptr(GString) word = g_string_new(NULL);
    bool redirected = false;
    for (const char *next = text; *next;) {
        if (strchr(BLANKS OPERATORS, *next)) {
            redirected = *next == '>' ? next == text || next[-1] != '<' : redirected && strchr(" \t|", *next);
            next++;
            continue;
        }
        /* The words of a comment count, as it may lie in a here-document; its quotes must not swallow the next line. */
        if (*next == '#') {
            size_t length = strcspn(++next, "\n");
            g_autofree char *comment = g_strndup(next, length);
            if (depth < MAX_QUOTE_DEPTH)
                find_literals(comment + (*comment == '!'), depth + 1, words);
            next += length;
            continue;
        }
        next = read_word(next, g_string_truncate(word, 0));
        if (!redirected)
            add_word(word->str, words);
        /* Quoted text is often a command in turn: sh -c '...', "$(...)". */
        if (depth < MAX_QUOTE_DEPTH && strpbrk(word->str, BLANKS OPERATORS "'\""))
            find_literals(word->str, depth + 1, words);
        redirected = false;
    }
}

void words_find_literals(const char *command, GHashTable *words)
{
    find_literals(command, 0, words);
}
