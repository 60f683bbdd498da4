#include "stages/vcs/libgit2/repository.h"

/* Takes the place of Mbed TLS's function, through which git_libgit2_init parses every certificate of the system and
 * which no option turns off. We only read local repositories, and with no certificate no server would be trusted. */
int mbedtls_x509_crt_parse_file(void *chain, const char *path);
int mbedtls_x509_crt_parse_file(void *chain, const char *path)
{
    return 0;
}

void libgit2_start(void)
{
    static gsize started;
    if (!g_once_init_enter(&started))
        return;
    git_libgit2_init();
    /* It reads ~/.gitconfig whatever GIT_CONFIG_GLOBAL says. */
    static const int levels[] = { GIT_CONFIG_LEVEL_SYSTEM, GIT_CONFIG_LEVEL_XDG, GIT_CONFIG_LEVEL_GLOBAL };
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++)
        git_libgit2_opts(GIT_OPT_SET_SEARCH_PATH, levels[i], "");
    /* That check guards against a stranger's hooks, and libgit2 runs none. */
    git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
    /* None of these changes how objects or references are read. */
    const char *harmless[] = { "partialclone", "preciousobjects", "relativeworktrees", "worktreeconfig" };
    git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, harmless, G_N_ELEMENTS(harmless));
    g_once_init_leave(&started, 1);
}

const char *libgit2_last_message(void)
{
    return git_error_last() ? git_error_last()->message : "libgit2 gave no reason";
}

void error_set_libgit2(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fail(error, "%s: %s", what, libgit2_last_message());
}

bool header_take_id(const char **at, const char *end, const char *key, git_oid *out_id)
{
    size_t length = strlen(key);
    if ((size_t)(end - *at) <= length + GIT_OID_HEXSZ || memcmp(*at, key, length) != 0 ||
        (*at)[length + GIT_OID_HEXSZ] != '\n' || git_oid_fromstrn(out_id, *at + length, GIT_OID_HEXSZ) < 0)
        return false;
    *at += length + GIT_OID_HEXSZ + 1;
    return true;
}
