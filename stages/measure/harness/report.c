#include "stages/measure/harness/report.h"

#include <locale.h>
#include <math.h>

/* Each of these writes a comma first, unless it starts its object or array. A NULL key is for an array. */
typedef struct {
    FILE *file;
    bool at_start;
} Writer;

static void put_string(FILE *file, const char *text)
{
    fputc('"', file);
    for (const unsigned char *next = (const unsigned char *)text; *next; next++)
        if (*next < ' ' || *next == '"' || *next == '\\')
            fprintf(file, "\\u%04x", *next);
        else
            fputc(*next, file);
    fputc('"', file);
}

static void put(Writer *writer, const char *key, const char *literal)
{
    if (!writer->at_start)
        fputc(',', writer->file);
    if (key) {
        put_string(writer->file, key);
        fputc(':', writer->file);
    }
    fputs(literal, writer->file);
    writer->at_start = *literal == '{' || *literal == '[';
}

static void end(Writer *writer, char bracket)
{
    fputc(bracket, writer->file);
    writer->at_start = false;
}

static void put_text(Writer *writer, const char *key, const char *text)
{
    put(writer, key, text ? "" : "null");
    if (text)
        put_string(writer->file, text);
}

static void put_number(Writer *writer, const char *key, double value)
{
    put(writer, key, isfinite(value) ? "" : "null");
    if (isfinite(value))
        fprintf(writer->file, "%.17g", value);
}

static void put_bool(Writer *writer, const char *key, bool value)
{
    put(writer, key, value ? "true" : "false");
}

static void put_case(Writer *writer, const BenchEntry *entry)
{
    put(writer, NULL, "{");
    put_text(writer, "name", entry->description.name);
    put_text(writer, "variant", entry->description.variant);
    put_text(writer, "title", entry->title);
    put_bool(writer, "window", entry->description.window);
    put_bool(writer, "per_call", entry->description.after);
    put_bool(writer, "checked", entry->description.check);
    put(writer, "labels", "{");
    for (size_t i = 0; i < entry->label_count; i++)
        put_text(writer, entry->labels[i].key, entry->labels[i].value);
    end(writer, '}');
    put(writer, "metrics", "[");
    for (const BenchMetric *metric = entry->metrics; metric != entry->metrics + entry->metric_count; metric++) {
        put(writer, NULL, "{");
        put_text(writer, "name", metric->name);
        put_text(writer, "unit", metric->unit);
        put_text(writer, "better", metric->better == BENCH_HIGHER ? "higher" : "lower");
        put_bool(writer, "rate", metric->rate);
        end(writer, '}');
    }
    end(writer, ']');
    end(writer, '}');
}

void bench_write_list(FILE *file, const BenchSuite *suite)
{
    Writer *writer = &(Writer){ file, true };
    put(writer, NULL, "{");
    put_number(writer, "version", HARNESS_VERSION);
    put(writer, "build", "{");
    put_text(writer, "compiler", suite->program->compiler);
    put_text(writer, "cflags", suite->program->flags);
    put_bool(writer, "optimized", suite->program->optimized);
    put_bool(writer, "ndebug", suite->program->ndebug);
    put(writer, "sanitizers", "[");
    Sanitizers sanitizers = bench_sanitizers();
    for (const char **name = sanitizers.names; *name; name++)
        put_text(writer, NULL, *name);
    end(writer, ']');
    end(writer, '}');
    put(writer, "cases", "[");
    for (const BenchEntry *entry = suite->first; entry; entry = entry->next)
        put_case(writer, entry);
    end(writer, ']');
    end(writer, '}');
}

static void put_regime(Writer *writer, const Regime *regime)
{
    put(writer, "cache", "{");
    put_text(writer, "requested", regime->requested);
    put_text(writer, "effective", regime->effective);
    put_number(writer, "resident_before", regime->resident_before);
    put_number(writer, "resident_after", regime->resident_after);
    put_text(writer, "warning", regime->warning);
    end(writer, '}');
}

void bench_write_outcome(FILE *file, const BenchEntry *entry, const Outcome *outcome)
{
    /* A hook may have chosen a locale with a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), previous = uselocale(plain);
    Writer *writer = &(Writer){ file, true };
    put(writer, NULL, "{");
    put_text(writer, "title", entry->title);
    put_text(writer, "failure", *outcome->failure ? outcome->failure : NULL);
    put_bool(writer, "check_failed", outcome->check_failed);
    put_number(writer, "iterations", (double)outcome->iterations);
    put_number(writer, "samples", (double)outcome->samples);
    put_number(writer, "wall", outcome->wall_ns);
    put_number(writer, "wall_mean", outcome->mean_ns);
    put_number(writer, "wall_cycles", outcome->cycles);
    put_number(writer, "cpu", outcome->cpu_ns);
    put_number(writer, "empty_loop", outcome->empty_loop_ns);
    put(writer, "metrics", "{");
    for (size_t i = 0; i < entry->metric_count; i++)
        put_number(writer, entry->metrics[i].name, outcome->metrics[i]);
    end(writer, '}');
    if (outcome->regime.requested)
        put_regime(writer, &outcome->regime);
    put_text(writer, "counts", outcome->counts);
    put_number(writer, "batch", (double)outcome->batch);
    put_number(writer, "counted_iterations", (double)outcome->counted_iterations);
    end(writer, '}');
    uselocale(previous);
    freelocale(plain);
}
