/* A manifest as it was written, with its includes read and --set applied. Steps are checked by the planner. */
#pragma once

#include "engine/kind.h"
#include "engine/manifest/scope.h"

typedef struct {
    const Registry *registry;
    NodePool *pool;
    Catalog *catalog;
    char *path;
    const char *project; /* the folder that holds it */
    const char *name;
    const char *description;
    Node *vars;
    const Node *steps;
    const Node *root;
    GPtrArray *catalog_files; /* the root Node of each, in the order in which its entries were added */
    bool restored;            /* from a campaign: the paths in it lead nowhere */
} Manifest;

extern const Field manifest_fields[];
extern const Field catalog_file_fields[];

/* `argument` is a path or builtin:NAME. `settings` (optional) is NULL-terminated, each NAME=VALUE. */
Manifest *manifest_load(const Registry *registry, const char *argument, char *const *settings, GError **error);
/* One in no file, whose only step has its name. Every scalar of `step` is text, in which $name means nothing. */
Manifest *manifest_of_step(const Registry *registry, const char *name, const Json *step, GError **error);
/* For expanded.h. Takes the pool that owns the nodes. Each of `settings` is a map of vars. Nothing is included. */
Manifest *manifest_of_parts(const Registry *registry, NodePool *pool, const Node *root, const GPtrArray *settings,
                            const GPtrArray *catalog_files, GError **error);
/* One without steps that includes every shipped catalog. */
Manifest *manifest_of_shipped_catalogs(const Registry *registry, GError **error);
void manifest_free(Manifest *manifest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Manifest, manifest_free)

Scope manifest_scope(const Manifest *manifest);

/* Refuses a name of a manifest or step that could not be part of a path or an id. */
bool manifest_check_name(const Node *name, const char *what, GError **error);
/* Refuses a name that could not be a step's environment variable. */
bool manifest_check_variable(const Node *name, const char *what, GError **error);

/* Shipped YAML files: `shelf` is "" for campaigns, "catalog" or "templates". */
GPtrArray *shipped_names(const char *shelf);
char *shipped_path(const char *shelf, const char *name, GError **error);
