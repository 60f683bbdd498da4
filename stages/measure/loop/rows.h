/* Raw rows: zstd-compressed lines of JSON. A header comes first and an end row last; between them stand probes,
 * skips and one row for each run, in the order in which they happened. */
#pragma once

#include "engine/manifest/field.h"

extern const Document rows_document;

typedef struct RowWriter RowWriter;

RowWriter *row_writer_new(const char *path, GError **error);
void row_writer_free(RowWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowWriter, row_writer_free)
bool row_writer_add(RowWriter *writer, const Json *row, GError **error);
bool row_writer_finish(RowWriter *writer, GError **error);

/* Calls `take` with each row, after checking its shape. Refuses a file that is cut or damaged. */
typedef bool (*RowTaker)(const Json *row, void *data, GError **error);
bool rows_read(const char *path, RowTaker take, void *data, GError **error);
