#include "stages/vcs/revision/lfs.h"

#include "engine/base/files.h"

#include <errno.h>

#define POINTER_START "version https://git-lfs.github.com/spec/v1\n"
#define POINTER_OID "\noid sha256:"

enum {
    MAX_POINTER_BYTES = 1023,
};

bool lfs_read_pointer(const char *bytes, size_t size, Digest *out_content)
{
    g_autofree char *text = size <= MAX_POINTER_BYTES ? g_strndup(bytes, size) : NULL;
    const char *line = text && g_str_has_prefix(text, POINTER_START) ? strstr(text, POINTER_OID) : NULL;
    g_autofree char *hex = line ? g_strndup(line + strlen(POINTER_OID), DIGEST_HEX_LENGTH) : NULL;
    return digest_parse(hex, out_content);
}

bool lfs_write_content(git_repository *repository, const Digest *content, int fd, GError **error)
{
    DigestHex hex = digest_hex(content);
    g_autofree char *path = g_strdup_printf("%slfs/objects/%.2s/%.2s/%s", git_repository_commondir(repository),
                                            hex.text, hex.text + 2, hex.text);
    g_auto(Fd) object = open(path, O_RDONLY | O_CLOEXEC);
    if (object < 0 && errno == ENOENT)
        return fail(error, "it is a Git LFS file whose content was not fetched; run `git lfs fetch --all`, or give the "
                           "step 'lfs: pointers'");
    Digest found;
    if (object < 0 || !digest_of_fd(object, fd, &found))
        return fail_errno(error, "copying '%s'", path);
    return digest_equal(&found, content) || fail(error, "its Git LFS content, '%s', is damaged", path);
}
