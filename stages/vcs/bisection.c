#include "stages/vcs/bisection.h"

typedef struct {
    const Json *commit;
    GPtrArray *parents; /* those in the range */
    bool suspect, skipped;
    guint weight; /* the suspects that it reaches, with itself; 0 until worked out */
    guint walk;   /* the last one that came by */
} Vertex;

struct Bisection {
    Vertex *vertices;
    guint count;
    GHashTable *by_id;
    Vertex *bad;
    guint walks;
};

static Vertex *vertex_of(const Bisection *bisection, const Json *commit)
{
    return g_hash_table_lookup(bisection->by_id, json_text(commit, "commit"));
}

Bisection *bisection_new(const Json *range)
{
    Bisection *bisection = g_new0(Bisection, 1);
    bisection->bad = bisection->vertices = g_new0(Vertex, json_length(range));
    bisection->by_id = g_hash_table_new(g_str_hash, g_str_equal);
    json_each (commit, range) {
        Vertex *vertex = &bisection->vertices[bisection->count++];
        *vertex = (Vertex){ commit, g_ptr_array_new(), .suspect = true };
        g_hash_table_insert(bisection->by_id, (void *)json_text(commit, "commit"), vertex);
    }
    json_each (commit, range) {
        json_each (id, json_get(commit, "parents")) {
            Vertex *parent = g_hash_table_lookup(bisection->by_id, id->valuestring);
            if (parent)
                g_ptr_array_add(vertex_of(bisection, commit)->parents, parent);
        }
    }
    return bisection;
}

void bisection_free(Bisection *bisection)
{
    for (guint i = 0; i < bisection->count; i++)
        g_ptr_array_unref(bisection->vertices[i].parents);
    g_hash_table_unref(bisection->by_id);
    g_free(bisection->vertices);
    g_free(bisection);
}

/* Stamps the suspects that `tip` reaches with a new walk's number, and counts them. */
static guint walk_from(Bisection *bisection, Vertex *tip)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    g_ptr_array_add(found, tip);
    tip->walk = ++bisection->walks;
    for (guint i = 0; i < found->len; i++) {
        const GPtrArray *parents = ((Vertex *)found->pdata[i])->parents;
        for (guint j = 0; j < parents->len; j++) {
            Vertex *parent = parents->pdata[j];
            if (parent->suspect && parent->walk != bisection->walks) {
                parent->walk = bisection->walks;
                g_ptr_array_add(found, parent);
            }
        }
    }
    return found->len;
}

static Vertex *only_suspect_parent(const Vertex *vertex)
{
    Vertex *only = NULL;
    for (guint i = 0; i < vertex->parents->len; i++) {
        Vertex *parent = vertex->parents->pdata[i];
        if (parent->suspect && only)
            return NULL;
        only = parent->suspect ? parent : only;
    }
    return only;
}

/* Only merges need a walk: any other commit weighs one more than its parent. */
static void weigh(Bisection *bisection, Vertex *vertex)
{
    g_autoptr(GPtrArray) chain = g_ptr_array_new();
    for (Vertex *parent; !vertex->weight && (parent = only_suspect_parent(vertex)); vertex = parent)
        g_ptr_array_add(chain, vertex);
    if (!vertex->weight)
        vertex->weight = walk_from(bisection, vertex);
    for (guint i = 0; i < chain->len; i++)
        ((Vertex *)chain->pdata[i])->weight = vertex->weight + chain->len - i;
}

/* Returns the weights of the bad commit and the skipped ones, and that of a good one, which is 0. */
static GArray *weigh_all(Bisection *bisection)
{
    GArray *tried = g_array_set_size(g_array_new(false, true, sizeof(guint)), 1);
    for (guint i = 0; i < bisection->count; i++)
        bisection->vertices[i].weight = 0;
    for (Vertex *vertex = bisection->vertices; vertex < bisection->vertices + bisection->count; vertex++) {
        if (vertex->suspect)
            weigh(bisection, vertex);
        if (vertex->suspect && (vertex->skipped || vertex == bisection->bad))
            g_array_append_val(tried, vertex->weight);
    }
    return tried;
}

/* The one farthest from all that were tried. That halves the suspects, and after a skip it leaves that commit's
 * neighbours, which are likely to be broken too, for last. */
const Json *bisection_next(Bisection *bisection)
{
    g_autoptr(GArray) tried = weigh_all(bisection);
    const Json *best = NULL;
    int best_distance = -1;
    for (const Vertex *vertex = bisection->vertices; vertex < bisection->vertices + bisection->count; vertex++) {
        if (!vertex->suspect || vertex->skipped || vertex == bisection->bad)
            continue;
        int distance = G_MAXINT;
        for (guint i = 0; i < tried->len; i++)
            distance = MIN(distance, ABS((int)vertex->weight - (int)g_array_index(tried, guint, i)));
        if (distance > best_distance) {
            best_distance = distance;
            best = vertex->commit;
        }
    }
    return best;
}

static void narrow(Bisection *bisection, Vertex *tip, bool keeps_reached)
{
    walk_from(bisection, tip);
    for (guint i = 0; i < bisection->count; i++)
        bisection->vertices[i].suspect &= (bisection->vertices[i].walk == bisection->walks) == keeps_reached;
}

void bisection_mark_good(Bisection *bisection, const Json *commit)
{
    narrow(bisection, vertex_of(bisection, commit), false);
}

void bisection_mark_bad(Bisection *bisection, const Json *commit)
{
    bisection->bad = vertex_of(bisection, commit);
    narrow(bisection, bisection->bad, true);
}

void bisection_skip(Bisection *bisection, const Json *commit)
{
    vertex_of(bisection, commit)->skipped = true;
}

GPtrArray *bisection_suspects(const Bisection *bisection)
{
    GPtrArray *suspects = g_ptr_array_new();
    for (guint i = 0; i < bisection->count; i++)
        if (bisection->vertices[i].suspect)
            g_ptr_array_add(suspects, (void *)bisection->vertices[i].commit);
    return suspects;
}
