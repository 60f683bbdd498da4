/* What a manifest may call things; the declarations are in manifest.h. */
#include "engine/base/text.h"
#include "engine/manifest/manifest.h"

enum {
    MAX_NAME_BYTES = 100,
};

bool manifest_check_name(const Node *name, const char *what, GError **error)
{
    bool valid = *name->text && *name->text != '-' && *name->text != '.' && strlen(name->text) <= MAX_NAME_BYTES;
    for (const char *next = name->text; valid && *next; next = g_utf8_next_char(next))
        valid = g_unichar_isalnum(g_utf8_get_char(next)) || strchr("_-.+", *next);
    return valid || fail_at(error, &name->where,
                            "'%s' cannot name a %s: use up to %d letters, digits and _ - . +, starting with neither "
                            "- nor .",
                            name->text, what, MAX_NAME_BYTES);
}

bool manifest_check_variable(const Node *name, const char *what, GError **error)
{
    /* The engine sets the first few; bash sets, or obeys, the rest. */
    static const char *const taken[] = {
        "PATH",   "HOME",    "TMPDIR", "LC_ALL", "TZ",   "ENGINE_LOCK_PATH", "IFS",          "PWD",    "OLDPWD",
        "RANDOM", "SECONDS", "LINENO", "UID",    "EUID", "SHELLOPTS",        "SRANDOM",      "GROUPS", "PPID",
        "OPTIND", "SHLVL",   "ENV",    "PS4",    "_",    "EPOCHREALTIME",    "EPOCHSECONDS", NULL,
    };
    if (!is_identifier(name->text))
        return fail_at(error, &name->where,
                       "'%s' cannot name %s, which commands read as $name: use letters, digits and _", name->text,
                       what);
    return !(g_strv_contains(taken, name->text) || g_str_has_prefix(name->text, "BASH")) ||
           fail_at(error, &name->where, "'%s' cannot name %s: it has a meaning of its own in a step's shell",
                   name->text, what);
}
