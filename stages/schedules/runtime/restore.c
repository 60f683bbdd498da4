#include "stages/schedules/runtime/restore.h"

#include "stages/schedules/runtime/kernel.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_REGIONS = 4096,
    MAX_PAGES = 1 << 24,
    BULK_PAGES = 64, /* once so many are written, whole groups are opened: the kernel allows only so many mappings */
    GROUP_PAGES = 256,
};

typedef struct {
    char *start, *end;
    uint8_t *saved; /* a flag for each page */
} Region;

typedef struct Snapshot {
    uint32_t region_count, page_count;
    Region regions[MAX_REGIONS];
    char *pages[MAX_PAGES];
    _Alignas(PAGE_BYTES) char copies[MAX_PAGES][PAGE_BYTES];
} Snapshot;

static char *page_of(const void *address)
{
    return (char *)((uintptr_t)address & -(uintptr_t)PAGE_BYTES);
}

static void add_region(Snapshot *snapshot, char *start, char *end)
{
    if (start < end && snapshot->region_count < MAX_REGIONS)
        snapshot->regions[snapshot->region_count++] = (Region){ start, end };
}

/* The kernel writes to the first thread's control block by itself, and cannot be made to fault. */
static void add_mapping(Snapshot *snapshot, char *start, char *end)
{
    char *block = page_of(__builtin_thread_pointer()), *after = block + 2 * PAGE_BYTES;
    if (block < start || block >= end) {
        add_region(snapshot, start, end);
        return;
    }
    add_region(snapshot, start, page_of((char *)__builtin_thread_pointer() - runtime->tls_bytes));
    add_region(snapshot, after, end);
}

void restore_find_regions(void)
{
    Snapshot *snapshot = runtime->snapshot = kernel_map(SNAPSHOT_ADDRESS, sizeof *snapshot, false);
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        kernel_fail("reading /proc/self/maps");
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, maps) > 0;) {
        char *rest;
        uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
        bool ours = start == RUNTIME_ADDRESS || (start >= STACKS_ADDRESS && start < END_ADDRESS);
        if (!ours && !strncmp(rest, " rw-p", 5) && !strstr(rest, "[stack]") && !strstr(rest, "[heap]"))
            add_mapping(snapshot, (char *)start, (char *)end);
        else if (strstr(rest, "[heap]") && !runtime->heap_start)
            runtime->heap_start = (char *)start;
    }
    free(line);
    fclose(maps);
}

void restore_take_snapshot(void)
{
    Snapshot *snapshot = runtime->snapshot;
    if (runtime->heap_start)
        add_region(snapshot, runtime->heap_start, page_of((char *)sbrk(0) + PAGE_BYTES - 1));
    for (Region *region = snapshot->regions; region < snapshot->regions + snapshot->region_count; region++)
        region->saved = kernel_map(0, (region->end - region->start) / PAGE_BYTES, false);
    for (Region *region = snapshot->regions; region < snapshot->regions + snapshot->region_count; region++)
        kernel_call(SYS_mprotect, (long)region->start, region->end - region->start, PROT_READ, 0, 0, 0);
}

static bool open_pages(Region *region, size_t first, size_t count)
{
    Snapshot *snapshot = runtime->snapshot;
    char *start = region->start + first * PAGE_BYTES;
    if (start + count * PAGE_BYTES > region->end)
        count = (region->end - start) / PAGE_BYTES;
    for (size_t i = 0; i < count && snapshot->page_count < MAX_PAGES; i++) {
        if (region->saved[first + i])
            continue;
        region->saved[first + i] = true;
        snapshot->pages[snapshot->page_count] = start + i * PAGE_BYTES;
        memcpy(snapshot->copies[snapshot->page_count++], start + i * PAGE_BYTES, PAGE_BYTES);
    }
    /* Not kernel_step_aside, which writes to memory that may still be protected. */
    char selector = *kernel_selector(NULL);
    *kernel_selector(NULL) = SYSCALL_DISPATCH_FILTER_ALLOW;
    long result = kernel_call(SYS_mprotect, (long)start, count * PAGE_BYTES, PROT_READ | PROT_WRITE, 0, 0, 0);
    *kernel_selector(NULL) = selector;
    return result == 0;
}

bool restore_note_write(void *address)
{
    Snapshot *snapshot = runtime->snapshot;
    for (uint32_t i = 0; snapshot && i < snapshot->region_count; i++) {
        Region *region = &snapshot->regions[i];
        if ((char *)address < region->start || (char *)address >= region->end || !region->saved)
            continue;
        size_t page = ((char *)address - region->start) / PAGE_BYTES;
        size_t count = snapshot->page_count < BULK_PAGES ? 1 : GROUP_PAGES;
        return !region->saved[page] && open_pages(region, page - page % count, count);
    }
    return false;
}

void restore_memory(void)
{
    const Snapshot *snapshot = runtime->snapshot;
    for (uint32_t i = 0; i < snapshot->page_count; i++)
        memcpy(snapshot->pages[i], snapshot->copies[i], PAGE_BYTES);
}
