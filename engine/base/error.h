/* Errors. A function that can fail returns false or NULL and sets its last argument; each layer prefixes what it
 * knows. The code of an ENGINE_ERROR is the exit code that the command line gives for it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define ENGINE_ERROR g_quark_from_static_string("engine")

typedef enum {
    EXIT_FINE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_REFUSED = 3,
} ExitCode;

/* Like g_set_error, with ": " and the text of errno appended. */
void error_set_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Puts the formatted text and ": " before the message. */
void error_prefix(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Turns whatever went wrong into the user's mistake. */
void error_blame_usage(GError **error);
ExitCode error_exit_code(const GError *error);

/* A call, so that the macros below serve as statements too; inline, so that the analyzer sees the value. */
static inline bool error_false(void)
{
    return false;
}

#define fail(error, ...) (g_set_error(error, ENGINE_ERROR, EXIT_FAILED, __VA_ARGS__), error_false())
#define fail_usage(error, ...) (g_set_error(error, ENGINE_ERROR, EXIT_USAGE, __VA_ARGS__), error_false())
#define fail_errno(error, ...) (error_set_errno(error, __VA_ARGS__), error_false())
#define fail_prefix(error, ...) (error_prefix(error, __VA_ARGS__), error_false())
