#include "engine/cli/verbs.h"
#include "engine/signing/keys.h"

static bool check_unused(const char *path, GError **error)
{
    return !g_file_test(path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK) ||
           fail_usage(error, "'%s' exists, and a key is never replaced; choose another name", path);
}

static bool run_keygen(Cli *cli, GError **error)
{
    g_autofree char *path = NULL;
    const GOptionEntry options[] = {
        { "output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "The private key; the public one gets .pub added", "KEY" },
        { 0 },
    };
    if (!cli_parse(cli, options, 0, 0, error))
        return false;
    if (!path || !*path)
        return fail_usage(error, "name the key's file: engine keygen -o KEY");
    g_autofree char *public_path = g_strconcat(path, ".pub", NULL);
    g_autoptr(PrivateKey) key =
        check_unused(path, error) && check_unused(public_path, error) ? private_key_make(path, error) : NULL;
    if (!key)
        return false;
    DigestHex id = public_key_id(private_key_public(key));
    g_autoptr(Json) result = cJSON_CreateObject();
    json_add_text(result, "key", path);
    json_add_text(result, "public_key", public_path);
    json_add_text(result, "id", id.text);
    if (cli->json)
        cli_print_json(result);
    else
        printf("Key %s\nSign with " RUNNER_KEY_VARIABLE "=%s, and hand out %s.\n", id.text, path, public_path);
    return true;
}

const Verb verb_keygen = { "keygen", "-o KEY", "Write a signing key, and its public half as KEY.pub.", run_keygen };
