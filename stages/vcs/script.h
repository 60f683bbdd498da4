/* The scripts of time/vcs: lists of commands, built-in actions and macros (docs/subjects.md). Planning expands every
 * script to find its mistakes; the worker expands them again with an arm's values, and carries them out. */
#pragma once

#include "engine/manifest/field.h"

typedef enum {
    /* An arm's folders, in which an instruction can run. */
    PLACE_WORKSPACE,
    PLACE_PEER,
    PLACE_SERVER,
    PLACE_SCRATCH,
    PLACE_SAVED,
    PLACE_SPARE,
    PLACE_ARM,
    PLACE_COUNT,

    VALUE_HOME = PLACE_COUNT,
    VALUE_EXPORT,
    VALUE_PATHS,
    VALUE_FIXTURE,
    VALUE_IMPORT,
    VALUE_PROGRAM,
    VALUE_URL,
    VALUE_PORT,
    VALUE_SECRET,
    VALUE_MAIN,
    VALUE_SIDE,
    VALUE_BASE,
    VALUE_RIVAL,
    VALUE_TMP,
    VALUE_HOT,
    VALUE_QUOTED_MAIN,
    VALUE_QUOTED_HOT,
    VALUE_LOG_LIMIT,
    VALUE_IGNORE_RULES,
    VALUE_BRANCH,
    VALUE_KEPT,
    VALUE_RUN,
    PLACEHOLDER_COUNT,
} Placeholder;

extern const char *const place_names[];

typedef enum {
    SET_MODIFIED,
    SET_SIDE,
    SET_BASE,
    SET_CONFLICT,
    SET_DELETED,
    SET_RENAMED,
    /* Those above are dealt from main's text files. */
    SET_ADDED,
    SET_NEW_NAMES, /* of the renamed ones */
    SET_BINARIES,
    SET_COUNT,
} PathSet;

extern const char *const set_names[];

typedef enum {
    ACTION_EDIT,
    ACTION_DIRTY,
    ACTION_UNDIRTY,
    ACTION_COPY,
    ACTION_REMOVE,
    ACTION_SERVE,
    ACTION_COMMAND,
} Action;

typedef struct {
    Action action;
    char **words; /* a command and its arguments, or an action's name and its arguments */
    Placeholder place;
    int exit_status;
    bool keep; /* the first line of its output becomes $kept */
} Instruction;

/* The elements of a FIELD_LIST that is a script, and of one that is a command. */
extern const Field script_line_field, script_word_field;

/* The position of `name` in a list that ends with NULL, or -1. */
int choice_index(const char *const *choices, const char *name);

/* In these, `values` has a text for each Placeholder; when it is NULL they only check the names. */
char *script_expand_text(const char *text, const char *const *values, GError **error);
char **script_expand_words(const Json *words, const char *const *values, GError **error);
/* The Instructions of `script` (may be NULL), with every macro and placeholder replaced. */
GPtrArray *script_expand(const Json *script, const Json *macros, const char *const *values, GError **error);
