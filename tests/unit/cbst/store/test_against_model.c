/* Seeded operations on the stores and on the host model, with the whole state compared after each.
 * ENGINE_TEST_SCALE=N runs N times as many. */
#include "tests/unit/cbst/store/twins.h"
#include "tests/unit/check.h"

typedef struct {
    const char *name;
    int seeds, operations;
    int rows, items; /* at most */
    int wide;        /* one size in this many is beyond the thread bin */
    int odd;         /* one choice in this many is one that no sound caller makes; 0 for never */
} Style;

static const Style styles[] = {
    { "small", .seeds = 150, .operations = 40, .rows = 12, .items = 6, .wide = 30 },
    { "wide", .seeds = 6, .operations = 30, .rows = 10, .items = 5, .wide = 2 },
    { "many", .seeds = 3, .operations = 24, .rows = 5000, .items = 1500, .wide = 2000 },
    { "odd", .seeds = 300, .operations = 30, .rows = 10, .items = 5, .wide = 40, .odd = 60 },
};

typedef struct {
    const Style *style;
    GRand *random;
    Twins *twins;
    GArray *keys, *payload, *prefix, *starts, *counts;
} Sequence;

static int below(Sequence *sequence, int end)
{
    return g_rand_int_range(sequence->random, 0, end);
}

static bool oddly(Sequence *sequence)
{
    return sequence->style->odd && !below(sequence, sequence->style->odd);
}

static int pick_size(Sequence *sequence)
{
    if (below(sequence, sequence->style->wide))
        return below(sequence, 9);
    const int sizes[] = { 31, 32, 33, 64, 100, 256, 1023, 1024, 1300 };
    return sizes[below(sequence, sequence->style->wide > 2 && below(sequence, 4) ? 4 : G_N_ELEMENTS(sizes))];
}

static int32_t pick_value(Sequence *sequence, int size)
{
    if (oddly(sequence) && !below(sequence, 1 + size))
        return below(sequence, 4) ? -below(sequence, 40) : ENGINE_CBST_END;
    return 1 + below(sequence, 12 + 2 * size);
}

static void add_values(Sequence *sequence, int size)
{
    for (int each = 0; each < size; each++)
        ints_add(sequence->payload, pick_value(sequence, size));
}

static void add_rows(Sequence *sequence)
{
    int rows = below(sequence, 40) ? 1 + below(sequence, sequence->style->rows) : 0;
    int widest_gap = 1 + below(sequence, 3);
    for (int row = 0, key = below(sequence, 5) - 2; row < rows; row++) {
        int size = pick_size(sequence);
        key += oddly(sequence) ? -below(sequence, 4) : 1 + below(sequence, widest_gap);
        ints_add(sequence->keys, key);
        ints_add(sequence->starts, sequence->payload->len - (oddly(sequence) ? below(sequence, 6) : 0));
        ints_add(sequence->counts, oddly(sequence) ? below(sequence, 12) - 2 : size);
        add_values(sequence, size);
        for (int spare = below(sequence, 4); spare > 0; spare--)
            ints_add(sequence->payload, 0);
        if (!oddly(sequence))
            ints_add(sequence->payload, ENGINE_CBST_END);
    }
}

/* Live, dead and absent keys, each once. */
static void add_items(Sequence *sequence)
{
    const GArray *records = sequence->twins->records;
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    for (int left = below(sequence, sequence->style->items + 1); left > 0; left--) {
        int32_t key = below(sequence, 30) - 3;
        if (records->len && below(sequence, 10))
            key = g_array_index(records, EngineCbstRecord, below(sequence, records->len)).key;
        if (!g_hash_table_add(named, GINT_TO_POINTER(key)) && !oddly(sequence))
            continue;
        ints_add(sequence->keys, key);
        add_values(sequence, pick_size(sequence));
        int32_t error = oddly(sequence) && !below(sequence, 8) ? below(sequence, 9) - 4 : 0;
        ints_add(sequence->prefix, sequence->payload->len + error);
    }
}

static int32_t pick_capacity(Sequence *sequence)
{
    int used = sequence->payload->len;
    if (!below(sequence, 30))
        return below(sequence, used + 1);
    return used + below(sequence, below(sequence, 4) ? used / 2 + 20 : 4 * used + 3000);
}

static EngineCbstOp pick_op(Sequence *sequence, EngineCbstOpKind kind)
{
    GArray *arrays[] = { sequence->keys, sequence->payload, sequence->prefix, sequence->starts, sequence->counts };
    for (size_t each = 0; each < G_N_ELEMENTS(arrays); each++)
        g_array_set_size(arrays[each], 0);
    bool builds = kind == ENGINE_CBST_CONSTRUCT || kind == ENGINE_CBST_REBUILD;
    if (builds)
        add_rows(sequence);
    else if (kind != ENGINE_CBST_COMPACT)
        add_items(sequence);

    EngineCbstOp op = { .kind = kind, .starts = ints_view(sequence->starts) };
    if (kind != ENGINE_CBST_REBUILD)
        op.keys = ints_view(sequence->keys);
    if (kind != ENGINE_CBST_ERASE) {
        op.payload = ints_view(sequence->payload);
        op.prefix = ints_view(sequence->prefix);
    }
    op.payload_size = builds ? op.payload.count : 0;
    op.capacity = kind == ENGINE_CBST_REBUILD ? pick_capacity(sequence) : 0;
    op.has_counts = kind == ENGINE_CBST_CONSTRUCT && below(sequence, 4);
    if (op.has_counts)
        op.counts = ints_view(sequence->counts);
    return op;
}

static EngineCbstOpKind pick_kind(Sequence *sequence)
{
    const EngineCbstOpKind common[] = { ENGINE_CBST_INSERT, ENGINE_CBST_FILL, ENGINE_CBST_ERASE, ENGINE_CBST_UNFILL };
    return below(sequence, 8) ? common[below(sequence, 4)] : (EngineCbstOpKind)below(sequence, 7);
}

/* A preset, now and then with a low limit or one rule turned round. */
static EngineCbstPolicy pick_policy(Sequence *sequence, int32_t capacity)
{
    EngineCbstPolicy policy = twins_presets[below(sequence, 3)];
    bool *rules[] = { &policy.grows,           &policy.compacts,    &policy.headroom,   &policy.geometric_scratch,
                      &policy.checks_capacity, &policy.clamps_room, &policy.counts_bins };
    if (!below(sequence, 3))
        *rules[below(sequence, G_N_ELEMENTS(rules))] ^= true;
    if (!below(sequence, 4))
        policy.max_payload = 1 + below(sequence, 3 * capacity + 1);
    return policy;
}

/* Counts the statuses, and returns the first difference. */
static char *run_sequence(Sequence *sequence, int statuses[])
{
    Twins *twins = sequence->twins;
    EngineCbstOp op = pick_op(sequence, ENGINE_CBST_CONSTRUCT);
    int32_t capacity = pick_capacity(sequence);
    EngineCbstPolicy policy = pick_policy(sequence, capacity);
    twins_plant(twins, &policy, capacity, below(sequence, 2) ? 4 : below(sequence, 10));
    for (int step = 0; step < sequence->style->operations; step++, op = pick_op(sequence, pick_kind(sequence))) {
        g_autofree char *difference = twins_apply(twins, &op);
        EngineCbstStatus status = twins->result.status;
        statuses[status]++;
        if (!difference && status == ENGINE_CBST_UNDEFINED)
            break;
        if (difference || (difference = twins_compare(twins)))
            return g_strdup_printf("operation %d, of kind %d: %s", step, op.kind, difference);
    }
    return NULL;
}

static int run_style(Twins *twins, const Style *style, int statuses[])
{
    const char *asked = g_getenv("ENGINE_TEST_SCALE");
    int seeds = MAX(1, style->seeds * g_ascii_strtod(asked ?: "1", NULL)), failures = 0;
    g_autoptr(GArray) keys = ints_new();
    g_autoptr(GArray) payload = ints_new();
    g_autoptr(GArray) prefix = ints_new();
    g_autoptr(GArray) starts = ints_new();
    g_autoptr(GArray) counts = ints_new();
    for (int seed = 0; seed < seeds && failures < 10; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        Sequence sequence = { style, random, twins, keys, payload, prefix, starts, counts };
        g_autofree char *difference = run_sequence(&sequence, statuses);
        if (difference)
            print_error("style %s, seed %d, %s\n", style->name, seed, difference);
        failures += difference != NULL;
    }
    return failures;
}

static void check_store(const char *name, bool optional)
{
    EngineCbstMessage error;
    Twins *twins = twins_open(name, &error);
    if (!twins) {
        print_message("%s: %s\n", name, error.text);
        assert_true(optional);
        skip();
        return;
    }
    int statuses[ENGINE_CBST_BROKEN + 1] = { 0 }, failures = 0;
    for (size_t style = 0; style < G_N_ELEMENTS(styles); style++)
        failures += run_style(twins, &styles[style], statuses);
    twins_close(twins);
    print_message("%s: %d operations returned, %d threw, %d exited, %d were undefined\n", name,
                  statuses[ENGINE_CBST_OK], statuses[ENGINE_CBST_EXCEPTION], statuses[ENGINE_CBST_EXIT],
                  statuses[ENGINE_CBST_UNDEFINED]);
    assert_int_equal(failures, 0);
    assert_true(statuses[ENGINE_CBST_OK] > statuses[ENGINE_CBST_UNDEFINED]);
}

static void cpu_agrees_with_the_model(void **state)
{
    check_store("cpu", false);
}

static void teams_of_several_lanes_agree_with_the_model(void **state)
{
    check_store("lanes", false);
}

static void cuda_agrees_with_the_model(void **state)
{
    check_store("cuda", true);
}

/* An argument picks tests by a pattern, such as 'cuda*'. */
int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_agrees_with_the_model),
        cmocka_unit_test(teams_of_several_lanes_agree_with_the_model),
        cmocka_unit_test(cuda_agrees_with_the_model),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
