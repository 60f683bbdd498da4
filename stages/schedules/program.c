#include "stages/schedules/program.h"

#include "engine/base/text.h"
#include "stages/schedules/link_audit.h"
#include "stages/schedules/protocol.h"

#include <elf.h>

typedef struct {
    const char *bytes;
    size_t size;
    Elf64_Ehdr header;
} Image;

static bool holds(const Image *image, uint64_t offset, uint64_t size)
{
    return offset <= image->size && size <= image->size - offset;
}

/* False also for a section that has no bytes in the file. */
static bool read_section(const Image *image, unsigned index, Elf64_Shdr *out_section)
{
    if (index >= image->header.e_shnum || !holds(image, image->header.e_shoff, (index + 1L) * sizeof *out_section))
        return false;
    memcpy(out_section, image->bytes + image->header.e_shoff + index * sizeof *out_section, sizeof *out_section);
    return out_section->sh_type != SHT_NOBITS && holds(image, out_section->sh_offset, out_section->sh_size);
}

static bool has_text_at(const Image *image, uint64_t offset, const char *text)
{
    return holds(image, offset, strlen(text) + 1) && memcmp(image->bytes + offset, text, strlen(text) + 1) == 0;
}

static bool find_section(Image *image, const char *name, uint64_t *out_offset)
{
    Elf64_Shdr names, section;
    if (!holds(image, 0, sizeof image->header) || memcmp(image->bytes, ELFMAG, SELFMAG) != 0)
        return false;
    memcpy(&image->header, image->bytes, sizeof image->header);
    if (!read_section(image, image->header.e_shstrndx, &names))
        return false;
    for (unsigned i = 0; i < image->header.e_shnum; i++) {
        if (read_section(image, i, &section) && has_text_at(image, names.sh_offset + section.sh_name, name)) {
            *out_offset = section.sh_offset;
            return true;
        }
    }
    return false;
}

bool program_identify(const char *path, Digest *out_digest, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
        return fail_usage(error, "'%s' is not an executable file", path);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, error);
    if (!file)
        return false;
    Image image = { g_mapped_file_get_contents(file), g_mapped_file_get_length(file) };
    uint64_t mark;
    if (!find_section(&image, PROTOCOL_SECTION, &mark))
        return fail_usage(error, "'%s' was not built for the explorer; compile and link it with `engine cc`", path);
    if (!has_text_at(&image, mark, PROTOCOL_MARK))
        return fail_usage(error, "'%s' was built by another version of the engine; link it again with `engine cc`",
                          path);
    g_autoptr(Hasher) hasher = hasher_new();
    Elf64_Shdr section;
    for (unsigned i = 0; i < image.header.e_shnum; i++)
        if (read_section(&image, i, &section) && section.sh_flags & SHF_ALLOC && section.sh_type != SHT_NOTE)
            hasher_add(hasher, image.bytes + section.sh_offset, section.sh_size);
    *out_digest = hasher_finish(hasher);
    return true;
}

/* The runtime stands in for what these do with threads, or wraps it. */
static bool is_known_library(const char *name)
{
    static const char *const known[] = {
        "linux-vdso", "ld-linux-x86-64", "libc",     "libm",      "libmvec",  "libpthread", "libdl",
        "librt",      "libstdc++",       "libgcc_s", "libatomic", "libubsan", "libasan",    NULL,
    };
    g_autofree char *stem = g_strndup(name, strcspn(name, "."));
    return g_strv_contains(known, stem);
}

void program_add_unseen(const char *path, bool is_library, GPtrArray *names)
{
    g_autofree char *name = g_path_get_basename(path);
    if (is_library && is_known_library(name))
        return;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    Image image = { file ? g_mapped_file_get_contents(file) : NULL, file ? g_mapped_file_get_length(file) : 0 };
    uint64_t offset;
    g_autofree char *text = find_section(&image, UNSEEN_SECTION, &offset)
                                ? g_strndup(image.bytes + offset, strnlen(image.bytes + offset, image.size - offset))
                                : g_strdup(is_library ? name : "the program");
    g_auto(GStrv) parts = g_strsplit(text, "\n", -1);
    for (char **part = parts; *part; part++) {
        g_autofree char *printable = text_printable(*part);
        if (!names_contain(names, printable))
            g_ptr_array_add(names, g_steal_pointer(&printable));
    }
}
