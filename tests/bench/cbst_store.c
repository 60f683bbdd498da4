/* usage: bench_cbst_store STORE ROWS CHANGED_ROWS CHANGED_ITEMS ROUNDS
 *
 * Churns two trees shaped like those of a co-authorship hypergraph, and prints a JSON line for each operation. In the
 * first, of hyperedges, a round erases and inserts CHANGED_ROWS rows. In the second, of vertices, it unfills and fills
 * CHANGED_ITEMS rows, drawn by their length. The host model checks the whole state after every operation. */
#include "tests/unit/cbst/store/twins.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    Twins *twins;
    GRand *random;
    GArray *keys, *payload, *prefix;
    int32_t next_value;
} Churn;

typedef int Sizer(Churn *churn);

static int pareto(Churn *churn, double scale, double shape, int most)
{
    return MIN(most, scale * (pow(1 - g_rand_double(churn->random), -1 / shape) - 1));
}

/* About 3.1 on average. */
static int hyperedge_size(Churn *churn)
{
    return 2 + pareto(churn, 6.4, 5, 278);
}

/* About 4 on average, with a long tail. */
static int vertex_degree(Churn *churn)
{
    return 1 + pareto(churn, 2.1, 1.6, 1400);
}

static void start_batch(Churn *churn)
{
    g_array_set_size(churn->keys, 0);
    g_array_set_size(churn->payload, 0);
    g_array_set_size(churn->prefix, 0);
}

static void add_new_values(Churn *churn, int count)
{
    while (count--)
        ints_add(churn->payload, ++churn->next_value);
}

static void end_item(Churn *churn, int32_t key)
{
    ints_add(churn->keys, key);
    ints_add(churn->prefix, churn->payload->len);
}

static void apply(Churn *churn, const char *name, EngineCbstOp op)
{
    Twins *twins = churn->twins;
    op.keys = ints_view(churn->keys);
    op.payload = ints_view(churn->payload);
    op.prefix = ints_view(churn->prefix);
    g_autofree char *difference = twins_apply(twins, &op) ?: twins_compare(twins);
    if (difference || twins->result.status != ENGINE_CBST_OK) {
        fprintf(stderr, "%s: %s\n", name, difference ?: twins->result.reason.text);
        exit(1);
    }
    printf("{\"op\": \"%s\", \"items\": %u, \"values\": %u, \"device_ns\": %" PRId64 ", \"wall_ns\": %" PRId64 "}\n",
           name, churn->keys->len, churn->payload->len, twins->result.device_ns, twins->wall_ns);
    start_batch(churn);
}

static void construct(Churn *churn, int rows, Sizer *sizer)
{
    g_autoptr(GArray) starts = ints_new();
    for (int row = 0; row < rows; row++) {
        ints_add(churn->keys, row + 1);
        ints_add(starts, churn->payload->len);
        add_new_values(churn, sizer(churn));
        while (churn->payload->len % 4 != 3)
            ints_add(churn->payload, 0);
        ints_add(churn->payload, ENGINE_CBST_END);
    }
    int32_t slots = churn->payload->len;
    twins_plant(churn->twins, &twins_presets[0], slots + slots / 8 + 1024, 4);
    apply(churn, "construct",
          (EngineCbstOp){ .kind = ENGINE_CBST_CONSTRUCT, .starts = ints_view(starts), .payload_size = slots });
}

static const EngineCbstRecord *record_at(const Churn *churn, int64_t rank)
{
    return &g_array_index(churn->twins->records, EngineCbstRecord, rank);
}

static void erase_and_insert(Churn *churn, int count)
{
    g_autofree bool *drawn = g_new0(bool, churn->twins->records->len);
    while ((int)churn->keys->len < count) {
        int rank = g_rand_int_range(churn->random, 0, churn->twins->records->len);
        if (!drawn[rank] && !record_at(churn, rank)->avail)
            ints_add(churn->keys, record_at(churn, rank)->key);
        drawn[rank] = true;
    }
    apply(churn, "erase", (EngineCbstOp){ .kind = ENGINE_CBST_ERASE });
    /* The last item fits no slot, so every insert also drops the dead nodes and rebuilds the tree, as dynG's did. */
    for (int item = 1; item <= count; item++) {
        add_new_values(churn, item < count ? hyperedge_size(churn) : 400);
        end_item(churn, item);
    }
    apply(churn, "insert", (EngineCbstOp){ .kind = ENGINE_CBST_INSERT });
}

/* Draws values until `count` rows have one. An unfill lists those, and a fill adds as many new ones. */
static void change_rows(Churn *churn, int count, EngineCbstOpKind kind)
{
    const GArray *values = churn->twins->rows;
    int64_t rows = churn->twins->records->len;
    g_autofree int32_t *owners = g_new0(int32_t, values->len);
    g_autofree bool *drawn = g_new0(bool, values->len);
    g_autofree int32_t *draws = g_new0(int32_t, rows);
    for (int64_t rank = 0, at = 0; rank < rows; rank++)
        for (int left = record_at(churn, rank)->row_len; left > 0; left--)
            owners[at++] = rank;
    while (count > 0) {
        int at = g_rand_int_range(churn->random, 0, values->len);
        count -= !draws[owners[at]]++;
        drawn[at] = true;
    }
    for (guint at = 0; at < values->len; at++) {
        if (drawn[at])
            ints_add(churn->payload, kind == ENGINE_CBST_FILL ? ++churn->next_value : ints_view(values).values[at]);
        if (draws[owners[at]] && (at + 1 == values->len || owners[at + 1] != owners[at]))
            end_item(churn, record_at(churn, owners[at])->key);
    }
    apply(churn, kind == ENGINE_CBST_FILL ? "fill" : "unfill", (EngineCbstOp){ .kind = kind });
}

int main(int argc, char **argv)
{
    int numbers[4] = { 0 };
    for (int each = 0; argc == 6 && each < 4; each++)
        numbers[each] = CLAMP(g_ascii_strtoll(argv[2 + each], NULL, 10), 0, 100000000);
    int rows = numbers[0], changed_rows = numbers[1], changed_items = numbers[2], rounds = numbers[3];
    if (!rounds || MAX(changed_rows, changed_items) > rows / 4) {
        fprintf(stderr, "usage: %s STORE ROWS CHANGED_ROWS CHANGED_ITEMS ROUNDS\nAt most a quarter may change.\n",
                *argv);
        return 2;
    }
    EngineCbstMessage error;
    Twins *twins = twins_open(argv[1], &error);
    if (!twins) {
        fprintf(stderr, "%s\n", error.text);
        return 1;
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GArray) keys = ints_new();
    g_autoptr(GArray) payload = ints_new();
    g_autoptr(GArray) prefix = ints_new();
    Churn churn = { twins, random, keys, payload, prefix };
    construct(&churn, rows, hyperedge_size);
    for (int round = 0; round < rounds; round++)
        erase_and_insert(&churn, changed_rows);
    construct(&churn, rows, vertex_degree);
    for (int round = 0; round < rounds; round++) {
        change_rows(&churn, changed_items, ENGINE_CBST_UNFILL);
        change_rows(&churn, changed_items, ENGINE_CBST_FILL);
    }
    twins_close(twins);
    return 0;
}
