# Recipes for generate/git-repo. Locks pin their commit ids: add tiers, and leave these numbers alone.
version: 1
tiers:
  fresh:
    description: A new project, with 100 files in one commit.
    files: 100
    depth: 3
    commits: 1
  default:
    description: A mid-sized project, with 5,000 files and 1,000 commits.
    files: 5000
    depth: 6
    commits: 1000
    branches: 50
    tags: 20
  large:
    description: A large project, with 100,000 files, 10,000 commits and a 256 MiB binary.
    files: 100000
    depth: 8
    commits: 10000
    branches: 1000
    tags: 200
    binaries: 1
    binary_size: 256MiB
    binary_revisions: 3

  xl-history:
    description: 100,000 commits. Needs --allow-xl.
    files: 10000
    depth: 5
    commits: 100000
    skips: &xl_skips {clone.full: xl_tier_skips_per_run_clone, gc: xl_tier_skips_per_run_gc}
  xl-tree:
    description: 1,000,000 files. Needs --allow-xl.
    files: 1000000
    depth: 6
    commits: 3
    skips: *xl_skips
  xl-deep:
    description: Paths 40 components deep. Needs --allow-xl.
    files: 50000
    depth: 40
    commits: 100
    skips: *xl_skips
  xl-refs:
    description: 10,000 branches and 2,000 tags. Needs --allow-xl.
    files: 2000
    depth: 4
    commits: 1000
    branches: 10000
    tags: 2000
    skips: *xl_skips
  xl-bigblob:
    description: A 3 GiB binary in two revisions. Needs --allow-xl.
    files: 16
    depth: 2
    commits: 3
    binaries: 1
    binary_size: 3GiB
    binary_revisions: 2
    skips: *xl_skips
  xl-combined:
    description: XL in every way at once. Needs --allow-xl and --allow-xl-combined.
    files: 1000000
    depth: 32
    commits: 100000
    branches: 10000
    tags: 2000
    binaries: 1
    binary_size: 3GiB
    skips: *xl_skips

  shapes:
    - shape:tiny_text
    - shape:many_small_files
    - shape:flat_directory
    - shape:deep_tree
    - shape:monorepo
    - shape:long_history
    - shape:hot_file
    - shape:many_refs
    - shape:large_binary
    - shape:binary_assets
    - shape:ignored_build_tree
    - shape:wide_dirty
    - shape:mass_rename
    - shape:conflict_heavy
  shape:tiny_text:
    description: 50 small files, where start-up is most of the cost.
    files: 50
    min_size: 256B
    max_size: 2KiB
    depth: 2
    fan_out: 5
    per_dir: 10
    commits: 1
    dirty: {modified: 3, added: 1, deleted: 1}
    conflict_files: 1
  shape:many_small_files:
    description: 50,000 files of at most 512 bytes.
    files: 50000
    min_size: 64B
    max_size: 512B
    depth: 4
    fan_out: 10
    per_dir: 50
    commits: 3
    changes: 100
    dirty: {modified: 100, added: 20, deleted: 20}
    conflict_files: 3
  shape:flat_directory:
    description: One folder with 20,000 files.
    files: 20000
    min_size: 128B
    max_size: 128B
    depth: 2
    fan_out: 1
    per_dir: 20000
    commits: 20
    changes: 5
    dirty: {modified: 20, added: 5, deleted: 5}
    conflict_files: 3
  shape:deep_tree:
    description: Paths 32 components deep, through 12,011 folders.
    files: 2000
    min_size: 512B
    max_size: 512B
    depth: 32
    fan_out: 2
    per_dir: 4
    commits: 50
    changes: 3
    dirty: {modified: 10, added: 3, deleted: 2}
    conflict_files: 3
  shape:monorepo:
    description: 30,000 files, with executables and symbolic links, and 2,000 commits.
    files: 30000
    min_size: 256B
    max_size: 16KiB
    depth: 7
    fan_out: 4
    per_dir: 12
    commits: 2000
    changes: 8
    branches: 100
    tags: 50
    executables: 2%
    symlinks: 50
    dirty: {modified: 40, added: 10, deleted: 5}
    conflict_files: 5
  shape:long_history:
    description: 20,000 commits on 500 files.
    files: 500
    min_size: 1KiB
    max_size: 1KiB
    depth: 3
    fan_out: 6
    per_dir: 16
    commits: 20000
    changes: 2
    dirty: {modified: 5, added: 1, deleted: 1}
    conflict_files: 3
  shape:hot_file:
    description: 5,000 commits that each change one line of the same file.
    files: 100
    min_size: 1KiB
    max_size: 1KiB
    depth: 2
    fan_out: 10
    per_dir: 10
    commits: 5000
    changes: 1
    hot_lines: 2000
    dirty: {modified: 1, added: 0, deleted: 0}
    conflict_files: 1
  shape:many_refs:
    description: 2,000 branches and 500 tags.
    files: 500
    min_size: 1KiB
    max_size: 1KiB
    depth: 3
    fan_out: 6
    per_dir: 16
    commits: 500
    changes: 2
    branches: 2000
    tags: 500
    dirty: {modified: 5, added: 1, deleted: 1}
    conflict_files: 3
  shape:large_binary:
    description: A 128 MiB binary in three revisions, which a dirty workspace edits too.
    files: 20
    min_size: 1KiB
    max_size: 1KiB
    depth: 2
    fan_out: 2
    per_dir: 10
    commits: 3
    changes: 1
    binaries: 1
    binary_size: 128MiB
    binary_revisions: 3
    dirty: {modified: 1, added: 0, deleted: 0, binaries: 1}
    conflict_files: 1
  shape:binary_assets:
    description: 200 binaries that do not compress, five of them replaced by each commit.
    files: 200
    min_size: 1KiB
    max_size: 1KiB
    depth: 3
    fan_out: 4
    per_dir: 16
    commits: 10
    changes: 2
    branches: 2
    binaries: 200
    binary_size: 256KiB
    binary_changes: 5
    random_binaries: true
    dirty: {modified: 5, added: 1, deleted: 1, binaries: 10}
    conflict_files: 1
  shape:ignored_build_tree:
    description: 30,000 ignored files in the workspace, and 200 ignore rules.
    files: 2000
    min_size: 1KiB
    max_size: 1KiB
    depth: 4
    fan_out: 5
    per_dir: 16
    commits: 10
    changes: 3
    ignored_files: 30000
    dirty: {modified: 10, added: 3, deleted: 2}
    conflict_files: 3
  shape:wide_dirty:
    description: A dirty workspace with 6,500 changed paths.
    files: 10000
    min_size: 1KiB
    max_size: 1KiB
    depth: 4
    fan_out: 8
    per_dir: 20
    commits: 10
    changes: 3
    dirty: {modified: 5000, added: 1000, deleted: 500}
    conflict_files: 3
  shape:mass_rename:
    description: A dirty workspace with 1,000 renamed files.
    files: 5000
    min_size: 2KiB
    max_size: 2KiB
    depth: 4
    fan_out: 7
    per_dir: 16
    commits: 20
    changes: 3
    branches: 2
    dirty: {modified: 10, added: 0, deleted: 0, renamed: 1000}
    conflict_files: 3
  shape:conflict_heavy:
    description: Merges with 500 files a side and 200 conflicts.
    files: 2000
    min_size: 4KiB
    max_size: 4KiB
    depth: 4
    fan_out: 5
    per_dir: 16
    commits: 100
    changes: 5
    branches: 10
    side_files: 500
    dirty: {modified: 10, added: 3, deleted: 2}
    conflict_files: 200
