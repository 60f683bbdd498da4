#include "engine/base/error.h"

#include <errno.h>

void error_set_errno(GError **error, const char *format, ...)
{
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, ENGINE_ERROR, EXIT_FAILED, "%s: %s", what, g_strerror(cause));
}

void error_prefix(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *prefix = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_prefix_error(error, "%s: ", prefix);
}

void error_blame_usage(GError **error)
{
    if (error && *error) {
        (*error)->domain = ENGINE_ERROR;
        (*error)->code = EXIT_USAGE;
    }
}

ExitCode error_exit_code(const GError *error)
{
    return error->domain == ENGINE_ERROR ? (ExitCode)error->code : EXIT_FAILED;
}
