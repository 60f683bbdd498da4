#include "stages/measure/page_cache.h"

#include "engine/base/files.h"
#include "engine/store/tree.h"

#include <math.h>
#include <sys/mman.h>

#define MOST_RESIDENT_WHEN_COLD 0.1
#define LEAST_RESIDENT_WHEN_WARM 0.9

enum {
    READ_BYTES = 120 * 1024,
};

const char *const page_cache_regimes[] = { "steady", "warm", "cold", NULL };

typedef struct {
    int64_t pages, resident;
    bool unverifiable;
} Residence;

bool page_cache_list_files(const char *path, GPtrArray *files, GError **error)
{
    g_autoptr(Tree) tree = tree_scan(path, NULL, error);
    for (guint i = 0; tree && i < tree->entries->len; i++)
        if (entry_is_file(tree_entry(tree, i)))
            g_ptr_array_add(files, g_build_filename(path, i > 0 ? tree_entry(tree, i)->path : NULL, NULL));
    return tree != NULL;
}

/* The kernel says that all is resident to one who neither owns the file nor may write it. */
static void add_residence(int fd, const char *path, Residence *residence)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || (status.st_uid != geteuid() && access(path, W_OK) < 0)) {
        residence->unverifiable = true;
        return;
    }
    size_t size = (size_t)status.st_size, page = (size_t)sysconf(_SC_PAGESIZE), pages = (size + page - 1) / page;
    if (size == 0)
        return;
    g_autofree unsigned char *flags = g_malloc0(pages);
    void *mapped = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    residence->unverifiable |= mapped == MAP_FAILED || mincore(mapped, size, flags) < 0;
    if (mapped != MAP_FAILED)
        munmap(mapped, size);
    residence->pages += (int64_t)pages;
    for (size_t i = 0; i < pages; i++)
        residence->resident += flags[i] & 1;
}

static double share_of(const Residence *residence)
{
    return residence->unverifiable || residence->pages == 0 ? NAN
                                                            : (double)residence->resident / (double)residence->pages;
}

/* Pages that are still to be written stay, so they are written first. */
static void evict(int fd)
{
    fdatasync(fd);
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
}

static void read_through(int fd)
{
    g_autofree char *chunk = g_malloc(READ_BYTES);
    while (TEMP_FAILURE_RETRY(read(fd, chunk, READ_BYTES)) > 0)
        continue;
}

static void add_all_residence(const GPtrArray *files, Residence *residence)
{
    for (guint i = 0; i < files->len; i++) {
        g_auto(Fd) fd = open(files->pdata[i], O_RDONLY | O_CLOEXEC);
        add_residence(fd, files->pdata[i], residence);
    }
}

static void stamp_share(Sample *sample, const char *key, double share)
{
    sample_stamp(sample, key, isnan(share) ? "unverified" : format_short("%.0f%%", share * 100).text);
}

void page_cache_apply(const char *regime, const GPtrArray *files, Sample *sample)
{
    if (text_is(regime, "steady"))
        return;
    bool cold = text_is(regime, "cold");
    Residence before = { 0 }, after = { 0 };
    add_all_residence(files, &before);
    for (guint i = 0; i < files->len; i++) {
        g_auto(Fd) fd = open(files->pdata[i], O_RDONLY | O_CLOEXEC);
        (cold ? evict : read_through)(fd);
    }
    /* Only now: warming one file may have pushed another out. */
    add_all_residence(files, &after);
    double share = share_of(&after);
    bool held = cold ? share <= MOST_RESIDENT_WHEN_COLD : share >= LEAST_RESIDENT_WHEN_WARM;
    sample_stamp(sample, "cache_requested", regime);
    sample_stamp(sample, "cache_effective", held ? regime : isnan(share) ? "unverified" : "steady");
    stamp_share(sample, "cache_resident_before", share_of(&before));
    stamp_share(sample, "cache_resident_after", share);
    if (isnan(share))
        sample_note(sample, "The page cache could not be checked: the files are empty, or another user's.");
    else if (!held)
        sample_note(sample, cold ? "The files stayed in memory, as on tmpfs, so this is not a cold run."
                                 : "The files do not fit in the page cache, so this is not a warm run.");
}

bool page_cache_reload(const char *path)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    Residence residence = { 0 };
    evict(fd);
    add_residence(fd, path, &residence);
    read_through(fd);
    return share_of(&residence) <= MOST_RESIDENT_WHEN_COLD;
}
