#include "stages/cbst/show.h"

#include "engine/base/text.h"
#include "stages/cbst/trace/describe.h"
#include "stages/cbst/trace/reader.h"

#include <inttypes.h>
#include <stdio.h>

static char *describe_entry(const TraceEntry *entry)
{
    const TraceTree *tree = entry->tree;
    const TraceOp *op = &entry->op;
    if (entry->type == ENTRY_DESTROY)
        return g_strdup_printf("tree %" PRId64 " is gone", tree->id);
    if (entry->type == ENTRY_TREE) {
        g_autofree char *made = describe_tree(tree->dataset, tree->capacity, tree->alignment);
        return g_strdup_printf("tree %" PRId64 " is %s", tree->id, made);
    }
    g_autofree char *input =
        op->lacking ? g_strdup_printf("%s; %s", trace_op_names[op->input.kind], op->lacking) : describe_op(&op->input);
    return g_strdup_printf("op %" PRId64 ", tree %" PRId64 ": %s%s%s", op->index, tree->id, input,
                           op->exception ? "; throws " : "", op->exception ? op->exception : "");
}

static void print_line(char *taken)
{
    g_autofree char *line = taken;
    g_autofree char *printable = text_printable(line);
    puts(printable);
}

bool show_trace(const char *path, GError **error)
{
    g_autoptr(TraceReader) reader = trace_reader_open(path, error);
    if (!reader)
        return false;
    print_line(g_strconcat(path, ":", NULL));
    for (TraceEntry entry; trace_reader_next(reader, &entry, error);) {
        if (entry.type == ENTRY_END)
            return true;
        print_line(describe_entry(&entry));
    }
    return false;
}
