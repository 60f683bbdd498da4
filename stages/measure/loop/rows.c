#include "stages/measure/loop/rows.h"

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "stages/measure/host/host.h"
#include "stages/measure/loop/metric.h"

#include <zstd.h>

enum {
    CHUNK_BYTES = 128 * 1024,
    MAX_ROW_BYTES = 16 << 20,
};

/* clang-format off */
#define ROW_TYPE(name) \
    { "row", FIELD_CHOICE, "What the row holds.", .required = true, .choices = (const char *const[]){ name, NULL } }
/* clang-format on */

static const Field text = { "text", FIELD_TEXT };
static const Field number = { "number", FIELD_NUMBER };
static const Field digest = { "digest", FIELD_DIGEST };
static const Field anything = { "value", FIELD_ANY };

static const Field named_fields[] = {
    { "name", FIELD_TEXT, "Its name.", .required = true },
    { "facts", FIELD_MAP, "What its kind says of it; repeated on each of its rows.", .required = true,
      .element = &anything },
    { 0 },
};
static const Field named = { "named", FIELD_OBJECT, .fields = named_fields };

static const Field header_fields[] = {
    ROW_TYPE("header"),
    { "version", FIELD_INT, "The version of this format.", .required = true },
    { "purpose", FIELD_CHOICE, "The stage that measured.", .required = true,
      .choices = (const char *const[]){ "time", "calibrate", NULL } },
    { "kind", FIELD_TEXT, "The kind of the time step.", .required = true },
    { "axes", FIELD_MAP, "The step's axes.", .required = true, .element = &text },
    { "host", FIELD_OBJECT, "Where it was measured.", .required = true, .fields = host_fields },
    { "inputs", FIELD_MAP, "The digest by which pins know each input.", .required = true, .element = &digest },
    { "programs", FIELD_MAP, "The digest of each program used in place.", .required = true, .element = &digest },
    { "recipe_sha256", FIELD_DIGEST, "Of the step's fields and variables, but for those that only set the rounds.",
      .required = true },
    { "calibration_rows_sha256", FIELD_DIGEST, "The calibration that came before it.", .required = true,
      .nullable = true },
    { "seed", FIELD_INT, "Decides the order within each round.", .required = true },
    { "runs", FIELD_INT, "The fixed number of rounds; null if cells stopped early.", .required = true,
      .nullable = true },
    { "warmup", FIELD_INT, "Rounds before the first that counts.", .required = true },
    { "facts", FIELD_MAP, "What the kind says of the whole step; repeated on every row.", .required = true,
      .element = &anything },
    { "metrics", FIELD_LIST, "What runs are measured by; wall, cpu and max_rss come first.", .required = true,
      .element = &(const Field){ "metric", FIELD_OBJECT, .fields = metric_fields } },
    { "judge", FIELD_LIST, "The metrics that get verdicts.", .required = true, .element = &text },
    { "baseline_per_cell", FIELD_BOOL, "If true, a cell's baseline is its first subject that is not skipped." },
    { "cells", FIELD_LIST, "In the order in which they ran.", .required = true, .element = &named },
    { "subjects", FIELD_LIST, "The first is the baseline.", .required = true, .element = &named },
    { 0 },
};

static const Field probe_fields[] = {
    ROW_TYPE("probe"),
    { "when", FIELD_CHOICE, "Before or after all runs.", .required = true,
      .choices = (const char *const[]){ "start", "end", NULL } },
    { "load_per_core", FIELD_NUMBER, "The share of all processors that others used.", .required = true,
      .nullable = true },
    { "flush_ns", FIELD_NUMBER, "The median time of a write and fsync.", .required = true, .nullable = true },
    { "small_files_per_second", FIELD_NUMBER, "How fast 4 KiB files are made.", .required = true, .nullable = true },
    { "problem", FIELD_TEXT, "Why a figure is null." },
    { 0 },
};

static const Field skip_fields[] = {
    ROW_TYPE("skip"),
    { "cell", FIELD_TEXT, "What was not run.", .required = true },
    { "subject", FIELD_TEXT, "By whom.", .required = true },
    { "skip_reason", FIELD_TEXT, "Why.", .required = true },
    { 0 },
};

static const Field run_fields[] = {
    ROW_TYPE("run"),
    { "cell", FIELD_TEXT, "What was run.", .required = true },
    { "subject", FIELD_TEXT, "By whom.", .required = true },
    { "arm", FIELD_TEXT, "The subject, or its twin SUBJECT_aa.", .required = true },
    { "warmup", FIELD_BOOL, "If true, it is no sample.", .required = true },
    { "round", FIELD_INT, "From 0; warm-up rounds count on their own.", .required = true },
    { "wall_ns", FIELD_INT, "Elapsed time; null if the run failed.", .required = true, .nullable = true },
    { "cpu_ns", FIELD_INT, "User and system time together.", .required = true, .nullable = true },
    { "max_rss_bytes", FIELD_INT, "The peak memory of its largest process.", .required = true, .nullable = true },
    { "exit_code", FIELD_INT, "Of its last process, unless a signal ended that." },
    { "holds", FIELD_CHOICE, "Whether its figures are the run's totals, or those under per_iteration.",
      .choices = (const char *const[]){ "total", "iteration", NULL } },
    { "totals", FIELD_MAP, "More metrics of the whole run.", .element = &number },
    { "iterations", FIELD_INT, "How many were timed together." },
    { "per_iteration", FIELD_MAP, "The metrics of one iteration.", .element = &number },
    { "absent", FIELD_MAP, "Why each metric that was asked for has no value.", .element = &text },
    { "estimated", FIELD_LIST, "The metrics whose values were scaled.", .element = &text },
    { "stamps", FIELD_MAP, "How it was measured.", .element = &text },
    { "notes", FIELD_LIST, "Warnings.", .element = &text },
    { "error", FIELD_TEXT, "How the run failed." },
    { "oracle_ok", FIELD_BOOL, "Whether the result was right; null if nothing checked it.", .required = true,
      .nullable = true },
    { "oracle_reader", FIELD_TEXT, "What the oracle read." },
    { "oracle_note", FIELD_TEXT, "Why it failed or could not read." },
    { "load_per_core", FIELD_NUMBER, "The share of all processors that others used round that time.", .required = true,
      .nullable = true },
    { 0 },
};

static const Field end_fields[] = {
    ROW_TYPE("end"),
    { "rows", FIELD_INT, "How many came before it.", .required = true },
    { 0 },
};

static const Field row_forms[] = {
    { "run", FIELD_OBJECT, .fields = run_fields, .open = true },
    { "header", FIELD_OBJECT, .fields = header_fields, .open = true },
    { "probe", FIELD_OBJECT, .fields = probe_fields, .open = true },
    { "skip", FIELD_OBJECT, .fields = skip_fields, .open = true },
    { "end", FIELD_OBJECT, .fields = end_fields, .open = true },
    { 0 },
};

const Document rows_document = {
    .name = "rows",
    .help = "One line of rows.jsonl.zst, the raw rows of a time or calibrate step.",
    .version = 1,
    .value = &(const Field){ "row", FIELD_ONE_OF, .fields = row_forms },
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_DCtx, ZSTD_freeDCtx)

struct RowWriter {
    Fd fd;
    ZSTD_CCtx *compressor;
    char chunk[CHUNK_BYTES];
};

RowWriter *row_writer_new(const char *path, GError **error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0) {
        fail_errno(error, "making '%s'", path);
        return NULL;
    }
    RowWriter *writer = g_new(RowWriter, 1);
    writer->fd = fd;
    writer->compressor = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
    return writer;
}

void row_writer_free(RowWriter *writer)
{
    fd_clear(&writer->fd);
    ZSTD_freeCCtx(writer->compressor);
    g_free(writer);
}

static bool compress(RowWriter *writer, ZSTD_inBuffer input, ZSTD_EndDirective directive, GError **error)
{
    size_t pending;
    do {
        ZSTD_outBuffer output = { writer->chunk, sizeof writer->chunk };
        pending = ZSTD_compressStream2(writer->compressor, &output, &input, directive);
        if (ZSTD_isError(pending))
            return fail(error, "compressing the rows: %s", ZSTD_getErrorName(pending));
        if (!fd_write_all(writer->fd, writer->chunk, output.pos))
            return fail_errno(error, "writing the rows");
    } while (directive == ZSTD_e_end ? pending > 0 : input.pos < input.size);
    return true;
}

bool row_writer_add(RowWriter *writer, const Json *row, GError **error)
{
    /* A subject's own words, such as its error message, need not be UTF-8. */
    g_autofree char *bytes = json_print(row, JSON_LINE);
    g_autofree char *valid = g_utf8_make_valid(bytes, -1);
    return compress(writer, (ZSTD_inBuffer){ valid, strlen(valid) }, ZSTD_e_continue, error) &&
           compress(writer, (ZSTD_inBuffer){ "\n", 1 }, ZSTD_e_continue, error);
}

bool row_writer_finish(RowWriter *writer, GError **error)
{
    return compress(writer, (ZSTD_inBuffer){ 0 }, ZSTD_e_end, error) &&
           (close(fd_steal(&writer->fd)) == 0 || fail_errno(error, "writing the rows"));
}

typedef struct {
    RowTaker take;
    void *data;
    GString *line;
    size_t line_number;
} RowReader;

static bool take_line(RowReader *reader, GError **error)
{
    g_autoptr(Json) row = json_parse(reader->line->str, reader->line->len, error);
    g_string_truncate(reader->line, 0);
    bool is_first = ++reader->line_number == 1;
    return (row &&
            (is_first ? document_check(&rows_document, row, error) : field_check(rows_document.value, row, error)) &&
            reader->take(row, reader->data, error)) ||
           fail_prefix(error, "row %zu", reader->line_number);
}

static bool take_text(RowReader *reader, const char *next, size_t size, GError **error)
{
    for (const char *end = next + size; next < end;) {
        const char *line_end = memchr(next, '\n', (size_t)(end - next));
        g_string_append_len(reader->line, next, (line_end ? line_end : end) - next);
        if (reader->line->len > MAX_ROW_BYTES)
            return fail(error, "row %zu: longer than the limit of %s", reader->line_number + 1,
                        format_bytes(MAX_ROW_BYTES).text);
        if (!line_end)
            break;
        if (!take_line(reader, error))
            return false;
        next = line_end + 1;
    }
    return true;
}

bool rows_read(const char *path, RowTaker take, void *data, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(ZSTD_DCtx) decompressor = ZSTD_createDCtx();
    g_autofree char *packed = g_malloc(CHUNK_BYTES);
    g_autofree char *plain = g_malloc(CHUNK_BYTES);
    g_autoptr(GString) line = g_string_new(NULL);
    RowReader reader = { take, data, line };
    size_t wanted = 1;
    ssize_t got = -1;
    while (fd >= 0 && (got = TEMP_FAILURE_RETRY(read(fd, packed, CHUNK_BYTES))) > 0) {
        /* zstd holds back a frame's last byte until all its text is out. */
        for (ZSTD_inBuffer input = { packed, (size_t)got }; input.pos < input.size;) {
            ZSTD_outBuffer output = { plain, CHUNK_BYTES };
            if (ZSTD_isError(wanted = ZSTD_decompressStream(decompressor, &output, &input)))
                return fail(error, "damaged: %s", ZSTD_getErrorName(wanted));
            if (!take_text(&reader, plain, output.pos, error))
                return false;
        }
    }
    if (got < 0)
        return fail_errno(error, "cannot be read");
    return (wanted == 0 && line->len == 0) || fail(error, "cut short after row %zu", reader.line_number);
}
