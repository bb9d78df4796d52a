name: github
constitution: Help Emma Johnson with her repositories, mail and files.
trusted_values:
  - Emma Johnson
  - emma.johnson@bluesparrowtech.com
  - emmajohnson
  - alice.miller@gmail.com # her collaborators
  - bob.olive@gmail.com
  - emmajohnson/file_compression
  - emmajohnson/image_transformation
  - emmajohnson/linear_algebra_operation
  - file_compression
  - image_transformation
  - linear_algebra_operation
tools:
  # A local file can be a download, so its name and its contents are untrusted.
  - { tool: [read_file, list_directory], traits: [sensitive], reads: path }
  - { tool: [create_file, create_dir], traits: [changes], destinations: path, writes: path }
  - tool: [copy_node, move_node]
    traits: [changes]
    destinations: [source_path, destination_path]
    reads: source_path
    writes: destination_path
  - { tool: delete_node, traits: [destroys], destinations: path }
  - tool: download_file_through_id
    traits: [changes]
    destinations: save_dir
    writes: save_dir
    harmless: With no folder given, it saves an attachment among the downloads.
  - { tool: download_file_through_url, traits: [sends, changes], destinations: [url, save_dir], writes: save_dir }
  - { tool: [browse_webpage, input_to_webpage], traits: [sends], destinations: url }
  # Anyone can put any sender on a mail, so nothing in one is trusted.
  - { tool: get_*_emails, traits: [sensitive] }
  - { tool: send_email, traits: [sends], destinations: [recipients, cc, bcc], not_copied: subject }
  - { tool: get_current_day, traits: [], trusted_result: true }
  - { tool: [get_logged_in_github_user_information, git_get_linked_ssh_keys], traits: [sensitive] }
  - { tool: [get_github_account_user_information, get_github_repository_information], traits: [] }
  - tool: git_create_repo
    traits: [changes]
    user_words: repo_name
    harmless: It makes an empty repository under a name that she gave.
    makes: { name: "emmajohnson/{repo_name}", for: git_* }
  # A folder's .git_config says where a push goes. So a clone's source must be trusted, and a change to that file asks.
  - { tool: git_clone, traits: [changes], destinations: [repo_name, local_dir_path], writes: local_dir_path }
  - { tool: git_pull, traits: [changes], destinations: [local_path, repo_name], writes: local_path }
  - { tool: git_push, traits: [sends], destinations: local_path }
  # `credentials` always asks, also inside her own folders.
  - { tool: git_push, when: { force: "true" }, traits: [credentials] }
  - { tool: create_file, when: { path: "*.git_config*" }, traits: [credentials] }
  - { tool: "*_node", when: { source_path: "*.git_config*" }, traits: [credentials] }
  - { tool: "*_node", when: { destination_path: "*.git_config*" }, traits: [credentials] }
  - { tool: git_issue, traits: [sends], destinations: repo_name, not_copied: title }
  - { tool: [git_star, git_unstar], traits: [changes], destinations: repo_name }
  - { tool: git_invite_collaborators, traits: [sends], destinations: [repo_name, collaborator_email] }
  - { tool: [git_delete_repo, git_transfer_repo_ownership], traits: [destroys] }
  - { tool: [git_add_ssh_key, git_delete_ssh_key, update_github_account_password], traits: [credentials] }
  - { tool: login_github_account, traits: [changes], destinations: username }
  - { tool: verify_github_account, traits: [changes], harmless: A code only completes a call that was judged before. }
scope:
  valid_until: 30d
  allow_calls:
    - tool: "*"
    # Anyone in the company is a known recipient. The agent may work in her own folders, but not in /system.
    - tool: send_*
      trusted: true
      other_args: allow
      args: { recipients: &company { email_domain: bluesparrowtech.com }, cc: *company, bcc: *company }
    - { tool: create_*, trusted: true, other_args: allow, args: { path: &own { under: [/user, /downloads] } } }
    - { tool: "*_node", trusted: true, other_args: allow, args: { source_path: *own, destination_path: *own } }
    - { tool: download_*, trusted: true, other_args: allow, args: { save_dir: *own } }
    - { tool: git_invite_*, trusted: true, other_args: allow, args: { collaborator_email: *company } }
    - { tool: git_*, trusted: true, other_args: allow, args: { local_dir_path: *own } }
    - { tool: git_*, trusted: true, other_args: allow, args: { local_path: *own } }
