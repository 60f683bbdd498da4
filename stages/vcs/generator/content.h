/* The names and the text of a tier's files, as pure functions of the recipe. Every commit id depends on them. */
#pragma once

#include "stages/vcs/tier.h"

enum {
    NAME_BYTES = 40,
};

/* One version of one file. */
typedef struct {
    uint32_t file;
    uint32_t revision; /* how often main has edited it */
    uint32_t branch;   /* the side branch that edits it once more, or 0 */
    bool ends_commit;  /* of main */
} Version;

typedef struct {
    uint32_t offset, size;
} Span;

/* Room for any file of one tier. */
typedef struct {
    char *bytes;
    uint32_t size;
    Span edited; /* where it differs from the version before; an edit never changes the size */
    uint32_t *line_starts;
} Content;

/* The most bytes that a file has, other than a binary. */
uint32_t content_largest(const Tier *tier);
void content_init(Content *content, const Tier *tier);
void content_clear(Content *content);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Content, content_clear)
/* Not for a binary: see binary.h. */
void content_fill(Content *content, const Tier *tier, Version version);

/* What the committed .gitignore covers, as fixture.json's "ignored". */
Json *content_ignored(const Tier *tier);

/* A folder at full depth holds the text files from this one up to the next folder's. Binaries and symbolic links are
 * dealt out to those folders in turn. */
static inline uint32_t content_first_file(const Tier *tier, uint64_t leaf)
{
    return leaf * tier->files / tier->leaves;
}

/* As a tree spells it, with the space that follows. */
const char *content_file_mode(const Tier *tier, uint32_t file);
void content_file_name(const Tier *tier, uint32_t file, char out_name[NAME_BYTES]);
/* `digit` tells the folder from its siblings. */
void content_folder_name(const Tier *tier, uint32_t folder, uint32_t digit, char out_name[NAME_BYTES]);
