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

void content_init(Content *content, const Tier *tier);
void content_clear(Content *content);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Content, content_clear)
void content_fill(Content *content, const Tier *tier, Version version);

void content_file_name(const Tier *tier, uint32_t file, char out_name[NAME_BYTES]);
/* `digit` tells the folder from its siblings. */
void content_folder_name(const Tier *tier, uint32_t folder, uint32_t digit, char out_name[NAME_BYTES]);
