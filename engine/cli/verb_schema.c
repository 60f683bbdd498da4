#include "engine/audit/audit.h"
#include "engine/base/files.h"
#include "engine/campaign/campaign.h"
#include "engine/campaign/difference.h"
#include "engine/cli/verbs.h"
#include "engine/manifest/expanded.h"
#include "engine/manifest/schema.h"
#include "engine/run/forecast.h"
#include "engine/signing/envelope.h"

static Json *all_schemas(const Registry *registry)
{
    static const Document *const core_documents[] = { &campaign_document,  &audit_document,    &envelope_document,
                                                      &expanded_document,  &forecast_document, &lock_document,
                                                      &difference_document };
    Json *schemas = cJSON_CreateObject();
    json_add(schemas, "manifest", schema_of_manifest(registry));
    json_add(schemas, "catalog", schema_of_catalog_file(registry));
    for (size_t i = 0; i < G_N_ELEMENTS(core_documents); i++)
        json_add(schemas, core_documents[i]->name, schema_of_document(core_documents[i]));
    for (const Lane *const *lane = registry->lanes; *lane; lane++)
        for (const Document *const *document = (*lane)->documents; document && *document; document++)
            json_add(schemas, (*document)->name, schema_of_document(*document));
    return schemas;
}

static bool write_schemas(const Cli *cli, const Json *schemas, const char *only, const char *folder, GError **error)
{
    if (!folder_make(folder, error))
        return false;
    g_autoptr(Json) result = cJSON_CreateObject();
    Json *paths = json_add_array(result, "schemas");
    json_each (schema, schemas) {
        if (only && !text_is(only, schema->string))
            continue;
        g_autofree char *path = g_strdup_printf("%s/%s.schema.json", folder, schema->string);
        if (!json_write_file(path, schema, error))
            return false;
        json_add_text(paths, NULL, path);
    }
    if (cli->json)
        cli_print_json(result);
    return true;
}

static bool run_schema(Cli *cli, GError **error)
{
    g_autofree char *folder = NULL;
    const GOptionEntry options[] = {
        { "output", 'o', 0, G_OPTION_ARG_FILENAME, &folder, "Write it, or without NAME all of them, here", "DIR" },
        { 0 },
    };
    if (!cli_parse(cli, options, 0, 1, error))
        return false;
    g_autoptr(Json) schemas = all_schemas(cli->registry);
    const char *name = cli->arguments[0];
    if (name && !json_has(schemas, name)) {
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        json_each (schema, schemas)
            g_ptr_array_add(names, schema->string);
        g_autofree char *suggestion = names_suggest(names, name);
        return fail_usage(error, "unknown schema '%s'%s", name, suggestion);
    }
    if (folder)
        return write_schemas(cli, schemas, name, folder, error);
    cli_print_json(json_get(schemas, name ? name : "manifest"));
    return true;
}

const Verb verb_schema = { "schema", "[NAME]", "Print the JSON Schema of manifests, or of a file that is written.",
                           run_schema };
