/* usage: bench_cbst_store STORE ROWS CHANGED_ROWS CHANGED_ITEMS ROUNDS
 *
 * Churns two trees shaped like those of a co-authorship hypergraph, and prints a JSON line for each operation. A round
 * erases and inserts CHANGED_ROWS hyperedges, and unfills and fills CHANGED_ITEMS vertices, drawn by their degree.
 * The host model checks every result, and the whole state after each operation of two rounds and at the end. */
#include "tests/unit/cbst/store/twins.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    ROUND_STEPS = 4,
    CHECKED_STEPS = 2 * ROUND_STEPS,
};

typedef struct {
    const char *name;
    Twins *twins;
    EngineCbstOpKind kind;
    GArray *keys, *payload, *prefix, *starts;
    EngineCbstResult result;
    int64_t wall_ns;
} Step;

typedef struct {
    GRand *random;
    int rows;
    int32_t last_value;
    Twins *hyperedges, *vertices;
    bool *erased;   /* by key - 1 */
    GArray *owners; /* for each value - 1 that the vertices start with, its key; 0 once it is unfilled */
} Churn;

typedef int Sizer(Churn *churn);

static int pareto(Churn *churn, double scale, double shape, int most)
{
    return fmin(most, scale * (pow(1 - g_rand_double(churn->random), -1 / shape) - 1));
}

/* About 3.1 on average. */
static int hyperedge_size(Churn *churn)
{
    return 2 + pareto(churn, 6.4, 5, 278);
}

/* About 4 on average, with a long tail. */
static int vertex_degree(Churn *churn)
{
    return 1 + pareto(churn, 2.1, 1.6, 1399);
}

static Step step_new(const char *name, Twins *twins, EngineCbstOpKind kind)
{
    return (Step){ name, twins, kind, ints_new(), ints_new(), ints_new(), ints_new() };
}

static EngineCbstOp step_op(const Step *step)
{
    return (EngineCbstOp){
        .kind = step->kind,
        .keys = ints_view(step->keys),
        .payload = ints_view(step->payload),
        .prefix = ints_view(step->prefix),
        .starts = ints_view(step->starts),
        .payload_size = step->starts->len ? step->payload->len : 0,
    };
}

static void step_run(Step *step)
{
    EngineCbstOp op = step_op(step);
    int64_t start_us = g_get_monotonic_time();
    step->result = twin_apply(&step->twins->tested, &op);
    step->wall_ns = (g_get_monotonic_time() - start_us) * 1000;
}

static void step_check_and_clear(Step *step, bool whole_state)
{
    EngineCbstOp op = step_op(step);
    char *difference = twins_follow(step->twins, &op, step->result);
    if (!difference && whole_state)
        difference = twins_compare(step->twins);
    if (difference || step->result.status != ENGINE_CBST_OK) {
        fprintf(stderr, "%s: %s\n", step->name, difference ?: step->result.reason.text);
        exit(1);
    }
    if (step->kind != ENGINE_CBST_CONSTRUCT)
        printf("{\"op\": \"%s\", \"items\": %u, \"values\": %u, \"device_ns\": %" PRId64 ", \"wall_ns\": %" PRId64
               "}\n",
               step->name, step->keys->len, step->payload->len, step->result.device_ns, step->wall_ns);
    g_array_unref(step->keys);
    g_array_unref(step->payload);
    g_array_unref(step->prefix);
    g_array_unref(step->starts);
}

static void add_new_values(Churn *churn, Step *step, int count)
{
    while (count--)
        ints_add(step->payload, ++churn->last_value);
}

static void end_item(Step *step, int32_t key)
{
    ints_add(step->keys, key);
    ints_add(step->prefix, step->payload->len);
}

static void construct(Churn *churn, Twins *twins, Sizer *sizer)
{
    Step step = step_new("construct", twins, ENGINE_CBST_CONSTRUCT);
    for (int key = 1; key <= churn->rows; key++) {
        ints_add(step.keys, key);
        ints_add(step.starts, step.payload->len);
        add_new_values(churn, &step, sizer(churn));
        while (twins == churn->vertices && (int)churn->owners->len < churn->last_value)
            ints_add(churn->owners, key);
        while (step.payload->len % 4 != 3)
            ints_add(step.payload, 0);
        ints_add(step.payload, ENGINE_CBST_END);
    }
    twins_plant(twins, &twins_presets[0], step.payload->len + step.payload->len / 8 + 1024, 4);
    step_run(&step);
    step_check_and_clear(&step, false);
}

static Step draw_erase(Churn *churn, int count)
{
    Step step = step_new("erase", churn->hyperedges, ENGINE_CBST_ERASE);
    while ((int)step.keys->len < count) {
        int row = g_rand_int_range(churn->random, 0, churn->rows);
        if (!churn->erased[row])
            ints_add(step.keys, row + 1);
        churn->erased[row] = true;
    }
    return step;
}

/* The last item fits no slot, so every insert also drops the dead nodes and rebuilds the tree, as dynG's did. */
static Step draw_insert(Churn *churn, int count)
{
    Step step = step_new("insert", churn->hyperedges, ENGINE_CBST_INSERT);
    for (int item = 1; item <= count; item++) {
        add_new_values(churn, &step, item < count ? hyperedge_size(churn) : 400);
        end_item(&step, item);
    }
    return step;
}

/* Draws values until `count` rows have one. An unfill lists those, and a fill adds as many new ones. */
static Step draw_change(Churn *churn, int count, EngineCbstOpKind kind)
{
    bool fills = kind == ENGINE_CBST_FILL;
    Step step = step_new(fills ? "fill" : "unfill", churn->vertices, kind);
    int32_t *owners = (int32_t *)churn->owners->data, open_key = 0;
    g_autofree bool *drawn = g_new0(bool, churn->owners->len);
    g_autofree int32_t *draws = g_new0(int32_t, churn->rows + 1);
    while (count > 0) {
        int at = g_rand_int_range(churn->random, 0, churn->owners->len);
        drawn[at] = owners[at];
        count -= owners[at] && !draws[owners[at]]++;
    }
    for (guint at = 0; at < churn->owners->len; at++) {
        if (!drawn[at])
            continue;
        if (open_key && owners[at] != open_key)
            end_item(&step, open_key);
        open_key = owners[at];
        ints_add(step.payload, fills ? ++churn->last_value : (int32_t)at + 1);
        owners[at] = fills ? open_key : 0;
    }
    end_item(&step, open_key);
    return step;
}

static void run_rounds(Churn *churn, int changed_rows, int changed_items, int rounds)
{
    int count = rounds * ROUND_STEPS, checked = MIN(count, CHECKED_STEPS);
    g_autofree Step *steps = g_new0(Step, count);
    for (Step *round = steps; round < steps + count; round += ROUND_STEPS) {
        round[0] = draw_erase(churn, changed_rows);
        round[1] = draw_change(churn, changed_items, ENGINE_CBST_UNFILL);
        round[2] = draw_insert(churn, changed_rows);
        round[3] = draw_change(churn, changed_items, ENGINE_CBST_FILL);
    }
    for (int index = 0; index < checked; index++) {
        step_run(&steps[index]);
        step_check_and_clear(&steps[index], true);
    }
    for (int index = checked; index < count; index++)
        step_run(&steps[index]);
    for (int index = checked; index < count; index++)
        step_check_and_clear(&steps[index], index >= count - 2); /* each tree's last */
}

static Twins *open_or_exit(const char *store)
{
    EngineCbstMessage error;
    Twins *twins = twins_open(store, &error);
    if (twins)
        return twins;
    fprintf(stderr, "%s\n", error.text);
    exit(1);
}

int main(int argc, char **argv)
{
    int64_t numbers[4] = { 0 };
    bool valid = argc == 6;
    for (int each = 0; valid && each < 4; each++)
        valid = g_ascii_string_to_signed(argv[2 + each], 10, 1, 100000000, &numbers[each], NULL);
    int64_t rows = numbers[0], changed_rows = numbers[1], changed_items = numbers[2], rounds = numbers[3];
    if (!valid || MAX(changed_rows, changed_items) * rounds > rows * 3 / 4) {
        fprintf(stderr, "usage: %s STORE ROWS CHANGED_ROWS CHANGED_ITEMS ROUNDS\n", argv[0]);
        fprintf(stderr, "All rounds together may change three quarters of the rows.\n");
        return 2;
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GArray) owners = ints_new();
    g_autofree bool *erased = g_new0(bool, rows);
    Churn churn = { random, rows, 0, open_or_exit(argv[1]), open_or_exit(argv[1]), erased, owners };
    construct(&churn, churn.vertices, vertex_degree);
    construct(&churn, churn.hyperedges, hyperedge_size);
    run_rounds(&churn, changed_rows, changed_items, rounds);
    twins_close(churn.hyperedges);
    twins_close(churn.vertices);
    return 0;
}
