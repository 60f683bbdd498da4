#include "engine/cli/verbs.h"
#include "engine/manifest/bind.h"
#include "engine/manifest/manifest.h"
#include "engine/manifest/step_fields.h"
#include "engine/slurm/profile.h"

View *help_overview(const Registry *registry)
{
    View *view = view_new();
    view_paragraph(view, "engine runs benchmark and parity campaigns from YAML manifests.");
    view_paragraph(view, "usage: engine COMMAND [OPTION...] [ARGUMENT...]");
    Block *table = view_table(view);
    table_text_column(table, "");
    table_text_column(table, "");
    g_autoptr(GPtrArray) verbs = cli_verbs(registry);
    for (guint i = 0; i < verbs->len; i++) {
        const Verb *verb = verbs->pdata[i];
        table_cell(table, verb->name);
        table_cell(table, verb->help);
    }
    view_paragraph(view,
                   "`engine COMMAND --help` gives its arguments and options. A MANIFEST is a path or builtin:NAME. A "
                   "CAMPAIGN is a campaign's folder, a bundle, or a name for its latest.");
    view_paragraph(view, "Exit codes: 0 fine; 1 a step failed or something mismatched; 2 wrong usage or an invalid "
                         "manifest; 3 the gate or the audit refused.");
    return view;
}

static Block *add_field_table(View *view)
{
    Block *table = view_table(view);
    table_text_column(table, "field");
    table_text_column(table, "default");
    table_text_column(table, "meaning");
    return table;
}

static void add_fields(Block *table, const Field *fields, const char *prefix)
{
    for (const Field *field = fields; field && field->name; field++) {
        g_autofree char *name = g_strconcat(prefix, field->name, NULL);
        g_autofree char *takes = field_describe(field);
        g_autofree char *meaning = g_strdup_printf("%s Takes %s.", field->help ? field->help : "", takes);
        table_cell(table, name);
        table_cell(table, field->required ? "(required)" : field->all_by_default ? "(all)" : field->fallback);
        table_cell(table, g_strchug(meaning));
        const Field *inner = field->element ? field->element : field;
        g_autofree char *inner_prefix = g_strconcat(name, field->element ? ".*." : ".", NULL);
        if (inner->type == FIELD_OBJECT)
            add_fields(table, inner->fields, inner_prefix);
    }
}

static void add_ports(View *view, const char *title, const Port *ports)
{
    if (!ports || !ports->name)
        return;
    Block *table = view_table(view);
    table_text_column(table, title);
    table_text_column(table, "");
    table_text_column(table, "holds");
    for (const Port *port = ports; port->name; port++) {
        table_cell(table, port->name);
        table_cell(table, port->optional ? "(optional)" : port->file);
        table_cell(table, port->help);
    }
}

static void describe_kind(View *view, const Kind *kind)
{
    view_heading(view, "%s", kind_label(kind).text);
    view_paragraph(view, "%s", kind->help);
    Block *table = add_field_table(view);
    StepTables tables = step_tables(kind);
    for (const Field *const *fields = tables.tables; *fields; fields++)
        add_fields(table, *fields, "");
    add_ports(view, "input", kind->inputs);
    add_ports(view, "output", kind->outputs);
}

static void describe_section(View *view, const Section *section)
{
    view_heading(view, "%s, for %s", section->name, section->owner);
    Block *table = add_field_table(view);
    add_fields(table, section->fields, "");
    add_fields(table, entry_fields, "");
}

/* Adds the name of every topic to `topics`, and what is known of `topic` to `view`. */
static void describe_topic(View *view, const Registry *registry, const char *topic, GPtrArray *topics)
{
    g_ptr_array_add(topics, g_strdup("manifest"));
    if (text_is(topic, "manifest"))
        add_fields(add_field_table(view), manifest_fields, "");
    g_ptr_array_add(topics, g_strdup("profile"));
    if (text_is(topic, "profile"))
        add_fields(add_field_table(view), profile_fields, "");
    g_autoptr(GPtrArray) kinds = registry_kinds(registry);
    for (guint i = 0; i < kinds->len; i++) {
        const Kind *kind = kinds->pdata[i];
        g_ptr_array_add(topics, g_strdup(kind_label(kind).text));
        if (text_is(topic, kind_label(kind).text) || text_is(topic, kind->stage->name) || text_is(topic, kind->name))
            describe_kind(view, kind);
    }
    g_autoptr(GPtrArray) sections = registry_sections(registry);
    for (guint i = 0; i < sections->len; i++) {
        const Section *section = sections->pdata[i];
        g_ptr_array_add(topics, g_strdup(section->name));
        if (text_is(topic, section->name))
            describe_section(view, section);
    }
}

static bool run_help(Cli *cli, GError **error)
{
    if (!cli_parse(cli, NULL, 0, 1, error))
        return false;
    const char *topic = cli->arguments[0];
    g_autoptr(View) view = topic ? view_new() : help_overview(cli->registry);
    g_autoptr(GPtrArray) topics = g_ptr_array_new_with_free_func(g_free);
    if (topic)
        describe_topic(view, cli->registry, topic, topics);
    g_autoptr(GPtrArray) verbs = cli_verbs(cli->registry);
    for (guint i = 0; i < verbs->len; i++) {
        const Verb *verb = verbs->pdata[i];
        g_ptr_array_add(topics, g_strdup(verb->name));
        if (text_is(topic, verb->name) && view->blocks->len == 0)
            return cli_main(cli->registry, 3, (char *[]){ "engine", (char *)verb->name, "--help", NULL }) == EXIT_FINE;
        if (text_is(topic, verb->name))
            view_paragraph(view, "`engine %s --help` describes the command of that name.", topic);
    }
    if (view->blocks->len > 0) {
        cli_print_view(view);
        return true;
    }
    g_autofree char *suggestion = names_suggest(topics, topic);
    return fail_usage(error, "no help on '%s'%s", topic, suggestion);
}

const Verb verb_help = { "help", "[TOPIC]", "Show the fields of a kind, a catalog section, `manifest` or `profile`.",
                         run_help };
