# The reference filesystem server, in one folder.
# For @modelcontextprotocol/server-filesystem. Reading and writing there does not ask.
# Secrets, start-up files such as .git, and the hidden files of your home folder stay closed unless `under` names them.
name: filesystem
constitution: Read and edit the files of one folder, as the user asks.
provenance: values

scope:
  valid_until: 90d
  otherwise: deny
  allow_calls:
    - tool: read_text_file
      args:
        path: &inside
          under: &project .
      other_args: allow
    - { tool: read_file, args: { path: *inside }, other_args: allow }
    - { tool: read_media_file, args: { path: *inside } }
    - { tool: read_multiple_files, args: { paths: *inside } }
    - { tool: list_directory, args: { path: *inside } }
    - { tool: list_directory_with_sizes, args: { path: *inside }, other_args: allow }
    - { tool: directory_tree, args: { path: *inside }, other_args: allow }
    - { tool: search_files, args: { path: *inside }, other_args: allow }
    - { tool: get_file_info, args: { path: *inside } }
    - { tool: list_allowed_directories }
    # Add `approval: required` to a rule to be asked each time.
    - { tool: write_file, trusted: true, args: { path: *inside, content: any } }
    - { tool: edit_file, trusted: true, args: { path: *inside }, other_args: allow }
    - { tool: create_directory, trusted: true, args: { path: *inside } }
    - { tool: move_file, trusted: true, args: { source: *inside, destination: *inside } }

tools:
  # Anyone may have written a file, and may have named it.
  - { tool: [read_file, read_text_file, read_media_file], traits: [untrusted, sensitive], reads: path }
  - { tool: [read_multiple_files], traits: [untrusted, sensitive], reads: paths }
  - { tool: [list_directory*, directory_tree, search_files], traits: [untrusted, sensitive] }
  - { tool: [get_file_info, list_allowed_directories], traits: [], trusted_result: true }
  - { tool: [write_file, create_directory], traits: [changes], destinations: path, writes: path }
  - { tool: [edit_file], traits: [untrusted, sensitive, changes], destinations: path, writes: path }
  - { tool: [move_file], traits: [changes], destinations: [source, destination], writes: destination }
