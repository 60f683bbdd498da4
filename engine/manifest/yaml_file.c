#include "engine/manifest/yaml_file.h"

#include "engine/base/files.h"
#include "engine/base/text.h"

#include <stdlib.h>
#include <yaml.h>

enum {
    MAX_FILE_BYTES = 64 << 20,
    MAX_DEPTH = 64,
};

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event; /* the one being looked at */
    NodePool *pool;
    const Origin *origin;
    const char *bytes;
    GHashTable *anchors; /* only finished nodes, so none can hold itself */
    size_t weight;
} Reader;

static void reader_clear(Reader *reader)
{
    yaml_event_delete(&reader->event);
    yaml_parser_delete(&reader->parser);
    g_hash_table_unref(reader->anchors);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

static Where where_is(const Reader *reader, yaml_mark_t mark)
{
    return (Where){ reader->origin, (int)mark.line + 1, (int)mark.column + 1 };
}

/* libyaml gives only a byte offset for a fault in the encoding. */
static Where where_is_byte(const Reader *reader, size_t offset)
{
    Where where = { reader->origin, 1, 1 };
    for (size_t i = 0; i < offset; i++) {
        where.column = reader->bytes[i] == '\n' ? 1 : where.column + 1;
        where.line += reader->bytes[i] == '\n';
    }
    return where;
}

/* Shell commands are full of what YAML takes for its own syntax. */
static const char *hint_for(const char *problem)
{
    if (g_str_has_prefix(problem, "mapping values are not allowed"))
        return "; check the indentation, and put quotes round a value that holds ': '";
    if (g_str_has_prefix(problem, "did not find expected ','"))
        return "; within { } or [ ], put quotes round a value that holds a comma, a bracket or a brace";
    if (text_is(problem, "did not find expected key"))
        return "; check the indentation, and write a command that starts with a quote or a bracket below 'run: |'";
    if (text_is(problem, "did not find expected comment or line break"))
        return "; write a command that starts with a quote, a bracket or > below 'run: |'";
    if (g_str_has_prefix(problem, "found character that cannot start"))
        return "; remove a Markdown fence, and put quotes round a value that starts with ` @ or %";
    return "";
}

static bool advance(Reader *reader, GError **error)
{
    const yaml_parser_t *parser = &reader->parser;
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return true;
    if (parser->error == YAML_READER_ERROR) {
        Where where = where_is_byte(reader, parser->problem_offset);
        return fail_at(error, &where, "%s; save the file as UTF-8 text", parser->problem);
    }
    Where where = where_is(reader, parser->problem_mark);
    if (parser->buffer.pointer && *parser->buffer.pointer == '\t')
        return fail_at(error, &where, "%s: a tab; YAML is indented with spaces", parser->problem);
    /* Text pasted from a web page; the parser stumbles only on a later line. */
    const char *hard_space = strstr(reader->bytes, ":\u00a0");
    if (hard_space && where_is_byte(reader, (size_t)(hard_space - reader->bytes)).line <= where.line) {
        Where place = where_is_byte(reader, (size_t)(hard_space + 1 - reader->bytes));
        return fail_at(error, &place, "a no-break space follows the colon; YAML needs a plain one (line %d: %s)",
                       where.line, parser->problem);
    }
    if (!parser->context)
        return fail_at(error, &where, "%s%s", parser->problem, hint_for(parser->problem));
    return fail_at(error, &where, "%s (%s that starts at line %zu)%s", parser->problem, parser->context,
                   parser->context_mark.line + 1, hint_for(parser->problem));
}

static const Node *read_node(Reader *reader, int depth, GError **error);

static bool merge_into(Node *map, const Node *source, const Node *merge_key, GError **error)
{
    if (source->type != NODE_MAP)
        return fail_at(error, &merge_key->where, "'<<' takes a map or a list of maps");
    for (guint i = 0; i < node_length(source); i++)
        if (!node_get(map, node_key(source, i)->text))
            node_add(map, node_key(source, i), node_value(source, i));
    return true;
}

static bool merge_all_into(Node *map, const Node *sources, const Node *merge_key, GError **error)
{
    if (sources->type != NODE_LIST)
        return merge_into(map, sources, merge_key, error);
    for (guint i = 0; i < node_length(sources); i++)
        if (!merge_into(map, node_value(sources, i), merge_key, error))
            return false;
    return true;
}

static bool read_members(Reader *reader, Node *map, int depth, GError **error)
{
    g_autoptr(GHashTable) written = g_hash_table_new(g_str_hash, g_str_equal);
    while (advance(reader, error)) {
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            return true;
        const Node *key = read_node(reader, depth + 1, error);
        if (!key)
            return false;
        if (key->type != NODE_SCALAR)
            return fail_at(error, &key->where, "a key must be text; put quotes round a value that starts with { or [");
        const Node *earlier = g_hash_table_lookup(written, key->text);
        if (earlier)
            return fail_at(error, &key->where, "the key '%s' is repeated; it is also at line %d", key->text,
                           earlier->where.line);
        g_hash_table_insert(written, (void *)key->text, (void *)key);

        const Node *value = advance(reader, error) ? read_node(reader, depth + 1, error) : NULL;
        if (!value)
            return false;
        if (!text_is(key->text, "<<"))
            node_add(map, key, value);
        else if (!merge_all_into(map, value, key, error))
            return false;
    }
    return false;
}

static bool read_items(Reader *reader, Node *list, int depth, GError **error)
{
    while (advance(reader, error)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        const Node *item = read_node(reader, depth + 1, error);
        if (!item)
            return false;
        node_add(list, NULL, item);
    }
    return false;
}

static bool read_scalar(const Reader *reader, Node *scalar, GError **error)
{
    if (strlen(scalar->text) != reader->event.data.scalar.length)
        return fail_at(error, &scalar->where, "text may not hold a NUL character");
    scalar->blank = reader->event.data.scalar.plain_implicit &&
                    (!*scalar->text || text_is(scalar->text, "~") || text_is(scalar->text, "null"));
    return true;
}

/* A tag of the user's own is nearly always a shell's `!`, which YAML would silently drop from the text. */
static bool check_tag(const yaml_char_t *tag, const Where *where, GError **error)
{
    return !tag || g_str_has_prefix((const char *)tag, "tag:yaml.org,2002:") ||
           fail_at(error, where, "'%s' is read as a YAML tag; put quotes round a value that starts with !", tag);
}

static Node *read_written_node(Reader *reader, Where where, int depth, GError **error)
{
    const yaml_event_t *event = &reader->event;
    if (event->type == YAML_SCALAR_EVENT) {
        Node *scalar = node_new(reader->pool, NODE_SCALAR, where, (const char *)event->data.scalar.value);
        return check_tag(event->data.scalar.tag, &where, error) && read_scalar(reader, scalar, error) ? scalar : NULL;
    }
    bool is_map = event->type == YAML_MAPPING_START_EVENT;
    Node *node = node_new(reader->pool, is_map ? NODE_MAP : NODE_LIST, where, NULL);
    return (is_map ? read_members : read_items)(reader, node, depth, error) ? node : NULL;
}

static bool charge(Reader *reader, size_t weight, int depth, const Where *where, GError **error)
{
    reader->weight += weight;
    if (depth > MAX_DEPTH)
        return fail_at(error, where, "nested deeper than the limit of %d levels", MAX_DEPTH);
    return reader->weight <= NODE_MAX_WEIGHT ||
           fail_at(error, where, "more than the limit of %s values, counting aliases",
                   format_count(NODE_MAX_WEIGHT).text);
}

static const Node *read_node(Reader *reader, int depth, GError **error)
{
    /* Every event that starts a node has its anchor first. */
    g_autofree char *anchor = g_strdup((const char *)reader->event.data.alias.anchor);
    Where where = where_is(reader, reader->event.start_mark);
    if (reader->event.type == YAML_ALIAS_EVENT) {
        const Node *named = g_hash_table_lookup(reader->anchors, anchor);
        if (!named)
            fail_at(error, &where, "no anchor '&%s' ends before this alias", anchor);
        return named && charge(reader, named->weight, depth + named->height, &where, error) ? named : NULL;
    }
    Node *node = charge(reader, 1, depth, &where, error) ? read_written_node(reader, where, depth, error) : NULL;
    if (node && anchor)
        g_hash_table_insert(reader->anchors, g_steal_pointer(&anchor), node);
    return node;
}

/* Leaves `out_root` alone at the end of the stream. */
static bool read_document(Reader *reader, const Node **out_root, GError **error)
{
    if (!advance(reader, error))
        return false;
    if (reader->event.type != YAML_DOCUMENT_START_EVENT)
        return true;
    return advance(reader, error) && (*out_root = read_node(reader, 0, error)) && advance(reader, error);
}

static const Node *read_stream(Reader *reader, GError **error)
{
    Node *nothing = node_new(reader->pool, NODE_SCALAR, (Where){ reader->origin, 1, 1 }, "");
    nothing->blank = true;
    const Node *root = nothing;
    if (!advance(reader, error) || !read_document(reader, &root, error))
        return NULL;
    while (reader->event.type == YAML_DOCUMENT_END_EVENT) {
        const Node *more = nothing;
        if (!read_document(reader, &more, error))
            return NULL;
        if (!more->blank) {
            fail_at(error, &more->where, "a second YAML document starts here; a file holds one");
            return NULL;
        }
    }
    return root;
}

const Node *yaml_file_read(NodePool *pool, const char *path, const char *name, GError **error)
{
    size_t size;
    g_autofree char *bytes = file_read(path, MAX_FILE_BYTES, &size, error);
    if (!bytes) {
        error_blame_usage(error);
        return NULL;
    }
    g_autofree char *written_folder = g_path_get_dirname(path);
    g_autofree char *folder = realpath(written_folder, NULL);
    g_auto(Reader) reader = {
        .pool = pool,
        .origin = node_pool_origin(pool, name, folder ? folder : "/"),
        .bytes = bytes,
        .anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    if (!yaml_parser_initialize(&reader.parser))
        g_error("out of memory");
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)bytes, size);
    return read_stream(&reader, error);
}
