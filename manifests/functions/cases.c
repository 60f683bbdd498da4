/* Two ways to find a number in a sorted table, and a window that reads a file from a cold cache. */
#include <engine/bench.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_KEYS = 4096,
    CHUNK_BYTES = 1 << 16,
    CHUNKS = 16,
};

typedef struct {
    int keys[MAX_KEYS];
    size_t found;
} Table;

static void fill(BenchRun *run)
{
    Table *table = run->state;
    for (int i = 0; i < run->argument; i++)
        table->keys[i] = 2 * i;
}

static size_t scan(const int *keys, size_t count, int wanted)
{
    size_t place = 0;
    while (place < count && keys[place] < wanted)
        place++;
    return place;
}

static size_t bisect(const int *keys, size_t count, int wanted)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (keys[middle] < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline void look_up(BenchRun *run, size_t (*search)(const int *, size_t, int))
{
    Table *table = run->state;
    int count = (int)run->argument;
    BENCH_LOOP (run) {
        BENCH_HIDE(count); /* or the compiler could search once, before the loop */
        table->found = search(table->keys, (size_t)count, count);
        BENCH_CLOBBER();
    }
}

static void run_scan(BenchRun *run)
{
    look_up(run, scan);
}

static void run_bisect(BenchRun *run)
{
    look_up(run, bisect);
}

static void check_found(BenchRun *run)
{
    const Table *table = run->state;
    BENCH_CHECK(run, table->found == (size_t)run->argument / 2);
}

typedef struct {
    char path[32];
    FILE *file;
    char chunk[CHUNK_BYTES];
    size_t chunks_read;
} Reader;

static void write_file(BenchRun *run)
{
    Reader *reader = run->state;
    snprintf(reader->path, sizeof reader->path, "data-XXXXXX");
    reader->file = fdopen(mkstemp(reader->path), "w+");
    BENCH_CHECK(run, reader->file);
    for (int i = 0; i < CHUNKS; i++)
        BENCH_CHECK(run, fwrite(reader->chunk, CHUNK_BYTES, 1, reader->file) == 1);
    rewind(reader->file);
    bench_file(run, reader->path);
    bench_report(run, "throughput", CHUNK_BYTES);
}

static void read_file(BenchRun *run)
{
    Reader *reader = run->state;
    BENCH_LOOP (run) {
        reader->chunks_read += fread(reader->chunk, CHUNK_BYTES, 1, reader->file);
    }
}

static void check_read(BenchRun *run)
{
    const Reader *reader = run->state;
    BENCH_CHECK(run, reader->chunks_read == CHUNKS);
}

static void remove_file(BenchRun *run)
{
    Reader *reader = run->state;
    fclose(reader->file);
    remove(reader->path);
}

BENCH_MAIN(suite)
{
    for (int count = 16; count <= MAX_KEYS; count *= 16) {
        BenchCase find = { "find", "scan", count, sizeof(Table), fill, run_scan, .check = check_found };
        bench_add(suite, find);
        find.variant = "bisect";
        find.run = run_bisect;
        bench_add(suite, find);
    }
    BenchEntry *read = bench_add(suite, (BenchCase){ .name = "read",
                                                     .state_size = sizeof(Reader),
                                                     .setup = write_file,
                                                     .run = read_file,
                                                     .check = check_read,
                                                     .teardown = remove_file,
                                                     .window = true,
                                                     .reps = CHUNKS,
                                                     .cache = BENCH_COLD });
    bench_label(read, "size", "1MiB");
    bench_metric(read, (BenchMetric){ .name = "throughput", .unit = "B", .rate = true });
}
