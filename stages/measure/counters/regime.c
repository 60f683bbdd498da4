#include "stages/measure/counters/regime.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* NAN if the kernel does not say: it calls all resident to one who neither owns the file nor may write it. */
static double count_resident(const char *path, double *pages)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || (status.st_uid != geteuid() && access(path, W_OK) < 0))
        return NAN;
    size_t size = (size_t)status.st_size, page = (size_t)getpagesize(), count = (size + page - 1) / page;
    if (count == 0)
        return 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    void *mapped = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
    if (mapped == MAP_FAILED)
        return NAN;
    unsigned char *flags = malloc(count);
    double resident = flags && mincore(mapped, size, flags) == 0 ? 0 : NAN;
    for (size_t i = 0; flags && i < count && !isnan(resident); i++)
        resident += flags[i] & 1;
    free(flags);
    munmap(mapped, size);
    *pages += (double)count;
    return resident;
}

static double resident_share(char *const *files, size_t count)
{
    double resident = 0, pages = 0;
    for (size_t i = 0; i < count; i++)
        resident += count_resident(files[i], &pages);
    return pages > 0 ? resident / pages : NAN;
}

static void move_file(const char *path, bool cold)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (cold) {
        fdatasync(fd); /* pages that are still to be written would stay */
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    } else if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        for (char chunk[1 << 16]; read(fd, chunk, sizeof chunk) > 0;)
            continue;
    }
    close(fd);
}

Regime engine_apply_regime(bool cold, char *const *files, size_t count)
{
    Regime regime = { cold ? "cold" : "warm", "steady", resident_share(files, count) };
    for (size_t i = 0; i < count; i++)
        move_file(files[i], cold);
    regime.resident_after = resident_share(files, count);
    if (isnan(regime.resident_after)) {
        regime.effective = "unverified";
        regime.warning = "The page cache could not be checked: the files are empty, not regular, or another user's.";
    } else if (cold ? regime.resident_after <= 0.1 : regime.resident_after >= 0.9) {
        regime.effective = regime.requested;
    } else {
        regime.warning = cold ? "The files stayed in memory, as on tmpfs or when mapped, so this is not a cold run."
                              : "The files do not fit in the page cache, so this is not a warm run.";
    }
    return regime;
}
