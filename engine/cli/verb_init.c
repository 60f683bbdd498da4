#include "engine/base/files.h"
#include "engine/cli/verbs.h"
#include "engine/manifest/manifest.h"

#include <errno.h>

#define DEFAULT_TEMPLATE "timing"

/* Editors that use the YAML language server then check and complete the manifest. */
static char *with_schema_line(const char *template_path, GError **error)
{
    g_autofree char *template = file_read(template_path, SIZE_MAX, NULL, error);
    g_autofree char *schema = installed_path("share/engine/schemas/manifest.schema.json");
    g_autofree char *address = template ? g_filename_to_uri(schema, NULL, error) : NULL;
    return address ? g_strconcat("# yaml-language-server: $schema=", address, "\n", template, NULL) : NULL;
}

static bool run_init(Cli *cli, GError **error)
{
    g_autofree char *path = NULL;
    const GOptionEntry options[] = {
        { "output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "The new file (TEMPLATE.yaml); - prints it", "FILE" },
        { 0 },
    };
    if (!cli_parse(cli, options, 0, 1, error))
        return false;
    const char *name = cli->arguments[0] ? cli->arguments[0] : DEFAULT_TEMPLATE;
    g_autofree char *template_path = shipped_path("templates", name, error);
    g_autofree char *text = template_path ? with_schema_line(template_path, error) : NULL;
    if (!text)
        return false;
    if (text_is(path, "-")) {
        fputs(text, stdout);
        return true;
    }
    if (!path)
        path = g_strconcat(name, ".yaml", NULL);
    g_auto(Fd) fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 && errno == EEXIST)
        return fail_usage(error, "'%s' exists already; -o FILE chooses another name", path);
    if (fd < 0 || !fd_write_all(fd, text, strlen(text)))
        return fail_errno(error, "writing '%s'", path);

    g_autoptr(Json) result = cJSON_CreateObject();
    json_add_text(result, "manifest", path);
    if (cli->json)
        cli_print_json(result);
    else
        puts(path);
    fprintf(stderr, "Next: engine run %s\n", path);
    return true;
}

const Verb verb_init = { "init", "[TEMPLATE]", "Write a starter manifest; `engine list templates` shows them.",
                         run_init };
