#include "stages/vcs/tier_size.h"

#include <math.h>

#define ALLOW_XL "allow-xl"
#define ALLOW_XL_COMBINED "allow-xl-combined"
#define MAX_CONTENT_BYTES 0x1p38
#define PACKED_TEXT_SHARE 0.45
#define PACKED_SPARSE_SHARE 0.0055

enum {
    MAX_OBJECTS = 25000000,
    TREE_ENTRY_BYTES = 48,
    PACKED_TREE_ENTRY_BYTES = 36,
    PACKED_OBJECT_BYTES = 100, /* its header, its row in the index, and a small delta */
    PACKED_COMMIT_BYTES = 200, /* besides those; also of a tag or a ref */
    DISK_BLOCK_BYTES = 4096,
};

const Switch tier_switches[] = {
    { ALLOW_XL, "Generate repositories of XL size" },
    { ALLOW_XL_COMBINED, "With --" ALLOW_XL ", also those that are XL in several ways" },
    { 0 },
};

/* Of the whole history. The counts of trees are upper bounds. */
typedef struct {
    double edits, binary_versions;
    double folders;
    double tree_entries;       /* in all versions of the trees */
    double whole_tree_entries; /* in those that are no deltas */
    double objects;
} Counts;

static Counts count_objects(const Tier *tier)
{
    Counts counts = { .edits = (tier->commits - 1.0) * tier->changes + tier->branches - 1 };
    double binary_edits =
        tier->binaries * (tier->binary_revisions - 1.0) + (tier->commits - 1.0) * tier->binary_changes;
    counts.binary_versions = tier->binaries + binary_edits;
    counts.objects = counts.edits + binary_edits + tier_entries(tier) + tier->commits + tier->branches + tier->tags;
    for (uint32_t level = 0, count = 1; level < tier->depth; level++) {
        uint32_t below = level + 1 < tier->depth ? tier_folders_below(tier, count) : tier_entries(tier);
        double changed = (tier->commits - 1.0) * MIN(tier->changes, count) + binary_edits + tier->branches - 1;
        counts.folders += count;
        counts.objects += count + changed;
        counts.tree_entries += (count + changed) * below / count;
        counts.whole_tree_entries += (count + changed / LONGEST_DELTA_CHAIN) * below / count;
        count = below;
    }
    return counts;
}

static double mean_file_bytes(const Tier *tier)
{
    double low = tier->min_size, high = tier->max_size + 1.0;
    return (high - low) / log(high / low);
}

static double hot_bytes(const Tier *tier)
{
    return (double)tier->hot_lines * TIER_LONGEST_LINE;
}

bool tier_check_limits(const Tier *tier, GError **error)
{
    Counts counts = count_objects(tier);
    double bytes = (counts.edits + tier->files) * tier->max_size + tier->commits * hot_bytes(tier) +
                   counts.binary_versions * (double)tier->binary_size + counts.tree_entries * TREE_ENTRY_BYTES;
    if (counts.objects > MAX_OBJECTS)
        return fail(error,
                    "the tier needs up to %s objects, and the limit is %s; lower files, depth, commits or changes",
                    format_count((int64_t)counts.objects).text, format_count(MAX_OBJECTS).text);
    if (bytes > MAX_CONTENT_BYTES)
        return fail(error,
                    "the tier's files and folders come to as much as %s over its history, and the limit is %s; lower "
                    "the sizes, files, commits or the entries of a folder",
                    format_bytes(bytes).text, format_bytes(MAX_CONTENT_BYTES).text);
    return true;
}

/* The ways in which the tier is XL, each in words. */
static GPtrArray *xl_axes(const Tier *tier)
{
    Counts counts = count_objects(tier);
    double bytes = tier->files * mean_file_bytes(tier) + counts.binary_versions * (double)tier->binary_size;
    const struct {
        bool passed;
        const char *words;
    } axes[] = {
        { tier_entries(tier) + tier->ignored_files > 250000, "over 250,000 files" },
        { tier->commits > 50000 || counts.edits > 150000, "over 50,000 commits or 150,000 edits" },
        { counts.folders - tier->leaves > 50000, "over 50,000 folders that hold only folders" },
        { tier->branches + tier->tags > 5000, "over 5,000 refs" },
        { bytes > 0x1p31, "over 2 GiB in its files" },
    };
    GPtrArray *passed = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(axes); i++)
        if (axes[i].passed)
            g_ptr_array_add(passed, (void *)axes[i].words);
    return passed;
}

bool tier_check_switches(const Tier *tier, const GPtrArray *switches, GError **error)
{
    g_autoptr(GPtrArray) axes = xl_axes(tier);
    bool combined = axes->len > 1;
    if (axes->len == 0 ||
        (names_contain(switches, ALLOW_XL) && (!combined || names_contain(switches, ALLOW_XL_COMBINED))))
        return true;
    g_autofree char *words = names_join(axes, "; ");
    return fail(error, "the tier is XL (%s), and takes about %s, with %s for each checkout; pass %s, or lower 'scale'",
                words, format_bytes(tier_repository_bytes(tier)).text, format_bytes(tier_checkout_bytes(tier)).text,
                combined ? "--" ALLOW_XL " and --" ALLOW_XL_COMBINED : "--" ALLOW_XL);
}

double tier_repository_bytes(const Tier *tier)
{
    Counts counts = count_objects(tier);
    double text = tier->files * mean_file_bytes(tier) + counts.edits / LONGEST_DELTA_CHAIN * tier->max_size +
                  (1 + (double)tier->commits / LONGEST_DELTA_CHAIN) * hot_bytes(tier);
    double binary = (double)tier->binary_size * (tier->random_binaries ? 1.001 : PACKED_SPARSE_SHARE);
    return text * PACKED_TEXT_SHARE + (tier->files + counts.edits + counts.objects) * PACKED_OBJECT_BYTES +
           counts.binary_versions * (binary + DISK_BLOCK_BYTES) + counts.whole_tree_entries * PACKED_TREE_ENTRY_BYTES +
           (tier->commits + 2.0 * (tier->branches + tier->tags)) * PACKED_COMMIT_BYTES;
}

/* Each file and folder is taken to waste a block. */
double tier_checkout_bytes(const Tier *tier)
{
    double blocks = count_objects(tier).folders + tier_entries(tier) + tier->ignored_files;
    double text = tier->max_size > DISK_BLOCK_BYTES ? tier->files * mean_file_bytes(tier) + tier->max_size : 0;
    return blocks * (DISK_BLOCK_BYTES + TREE_ENTRY_BYTES) + text + hot_bytes(tier) +
           tier->binaries * (double)tier->binary_size;
}
