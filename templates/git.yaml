# The reference git server, in one repository.
# For mcp-server-git, which has no tool that pushes. A commit runs the repository's hooks.
# A secret such as .env cannot be staged or shown by its name.
name: git
constitution: Look at one repository and commit to it, as the user asks.
provenance: values

scope:
  valid_until: 90d
  otherwise: deny
  allow_calls:
    - tool: git_status
      args:
        repo_path: &repository
          under: &project .
    - { tool: git_diff_unstaged, args: { repo_path: *repository }, other_args: allow }
    - { tool: git_diff_staged, args: { repo_path: *repository }, other_args: allow }
    - { tool: git_log, args: { repo_path: *repository }, other_args: allow }
    - { tool: git_branch, args: { repo_path: *repository }, other_args: allow }
    # Git would take a name that starts with a dash for an option.
    - { tool: git_show, args: { repo_path: *repository, revision: &name { matches: "[^-].*" } } }
    - { tool: git_diff, args: { repo_path: *repository, target: *name, context_lines: any } }
    - { tool: git_checkout, args: { repo_path: *repository, branch_name: *name } }
    - { tool: git_create_branch, args: { repo_path: *repository, branch_name: *name, base_branch: any } }
    - { tool: git_add, args: { repo_path: *repository, files: any } }
    - { tool: git_reset, args: { repo_path: *repository } }
    - { tool: git_commit, args: { repo_path: *repository, message: any } }

tools:
  # Others wrote some of the commits, and named some of the files and branches.
  - { tool: [git_status, git_diff*, git_log, git_show, git_branch], traits: [untrusted, sensitive] }
  - tool: [git_add, git_reset, git_commit, git_checkout, git_create_branch]
    traits: [changes]
    harmless: It stays in this repository, and git can undo it.
