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
