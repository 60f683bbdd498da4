#include "engine/kind.h"

ShortText kind_label(const Kind *kind)
{
    return format_short("%s%s%s", kind->stage->name, kind->name ? "/" : "", kind->name ? kind->name : "");
}

const Port *port_find(const Port *ports, const char *name)
{
    for (const Port *port = ports; port && port->name; port++)
        if (text_is(port->name, name))
            return port;
    return NULL;
}

GPtrArray *registry_kinds(const Registry *registry)
{
    GPtrArray *kinds = g_ptr_array_new();
    for (const Stage *const *stage = registry->stages; *stage; stage++)
        for (const Lane *const *lane = registry->lanes; *lane; lane++)
            for (const Kind *const *kind = (*lane)->kinds; kind && *kind; kind++)
                if ((*kind)->stage == *stage)
                    g_ptr_array_add(kinds, (void *)*kind);
    return kinds;
}

GPtrArray *registry_sections(const Registry *registry)
{
    GPtrArray *sections = g_ptr_array_new();
    for (const Lane *const *lane = registry->lanes; *lane; lane++)
        for (const Section *const *section = (*lane)->sections; section && *section; section++)
            g_ptr_array_add(sections, (void *)*section);
    return sections;
}

const Kind *registry_find_kind(const Registry *registry, const char *stage, const char *name)
{
    for (const Lane *const *lane = registry->lanes; *lane; lane++)
        for (const Kind *const *kind = (*lane)->kinds; kind && *kind; kind++)
            if (text_is((*kind)->stage->name, stage) && text_is((*kind)->name, name))
                return *kind;
    return NULL;
}
