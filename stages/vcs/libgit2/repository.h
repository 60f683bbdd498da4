/* libgit2, set up so that nothing of the user's configuration reaches it. */
#pragma once

#include "engine/base/error.h"

#include <git2.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_repository, git_repository_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_odb, git_odb_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_odb_object, git_odb_object_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_object, git_object_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_commit, git_commit_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_tree, git_tree_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_tree_entry, git_tree_entry_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_blob, git_blob_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_reference, git_reference_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_reference_iterator, git_reference_iterator_free)

/* Sets it up, unless that was done. Any thread may call it. */
void libgit2_start(void);

const char *libgit2_last_message(void);
/* Like fail, with ": " and libgit2's last message appended. */
void error_set_libgit2(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
#define fail_libgit2(error, ...) (error_set_libgit2(error, __VA_ARGS__), error_false())

/* Consumes the line "KEY<id>" of a raw commit or tag, if it comes next. libgit2's own parser is slower, and refuses
 * commits that git accepts. */
bool header_take_id(const char **at, const char *end, const char *key, git_oid *out_id);
