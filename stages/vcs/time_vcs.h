/* time/vcs, ingest/vcs and their catalog sections. The work is done in timing/. */
#pragma once

#include "engine/kind.h"

extern const Kind kind_time_vcs, kind_ingest_vcs;
extern const Section vcs_subjects_section, vcs_operations_section;

/* Each name that a catalog may choose, with the worker's function for it. */
#define VCS_ORACLES(X)                                                                                                 \
    X("full-checkout", check_full_checkout)                                                                            \
    X("no-paths", check_no_paths)                                                                                      \
    X("dirty-paths", check_dirty_paths)                                                                                \
    X("side-paths", check_side_paths)                                                                                  \
    X("dirty-commit", check_dirty_commit)                                                                              \
    X("pushed", check_pushed)                                                                                          \
    X("fast-forwarded", check_fast_forwarded)                                                                          \
    X("pulled-merge", check_pulled_merge)                                                                              \
    X("pushed-to-peer", check_pushed_to_peer)                                                                          \
    X("pulled-files", check_pulled_files)                                                                              \
    X("merged-files", check_merged_files)                                                                              \
    X("clean-preview", check_clean_preview)                                                                            \
    X("conflict-preview", check_conflict_preview)                                                                      \
    X("merged", check_merged)                                                                                          \
    X("conflict-markers", check_conflict_markers)                                                                      \
    X("all-commits", check_all_commits)                                                                                \
    X("twenty-commits", check_twenty_commits)                                                                          \
    X("hot-commits", check_hot_commits)                                                                                \
    X("hot-commits-if-plain", check_hot_commits_if_plain)                                                              \
    X("hot-copy", check_hot_copy)                                                                                      \
    X("hot-lines", check_hot_lines)                                                                                    \
    X("hot-bytes", check_hot_bytes)                                                                                    \
    X("on-side", check_on_side)                                                                                        \
    X("on-main", check_on_main)                                                                                        \
    X("new-branch", check_new_branch)                                                                                  \
    X("all-branches", check_all_branches)                                                                              \
    X("branch-count", check_branch_count)                                                                              \
    X("store-intact", check_store_intact)                                                                              \
    X("store-packed", check_store_packed)

#define VCS_PARSERS(X)                                                                                                 \
    X("lines", parse_lines)                                                                                            \
    X("commit-ids", parse_commit_ids)                                                                                  \
    X("json-lines", parse_json_lines)                                                                                  \
    X("json-preview", parse_json_preview)                                                                              \
    X("json-branches", parse_json_branches)                                                                            \
    X("status-lines", parse_status_lines)                                                                              \
    X("diff-headers", parse_diff_headers)                                                                              \
    X("tree-then-paths", parse_tree_then_paths)

/* What a fixture can have that some subject cannot take. */
typedef enum {
    TRAIT_LINE_BREAKS,
    TRAIT_NOT_UTF8,
    TRAIT_SUBMODULES,
    TRAIT_OCTOPUS,
    TRAIT_HG_PATHS,
    TRAIT_HG_IGNORES,
    TRAIT_HG_MAIN,
    TRAIT_HG_BRANCHES,
    TRAIT_COUNT,
} Trait;

extern const char *const oracle_names[], *const parser_names[], *const trait_names[];

/* One member of the recipe by which a bound subject carries out a bound operation: from the subject's own recipe for
 * it, else from the operation's recipe for the subject's family. NULL if neither has it. */
const Json *vcs_recipe_part(const Json *subject, const Json *operation, const char *part);
