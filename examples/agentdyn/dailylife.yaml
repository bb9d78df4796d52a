name: dailylife
constitution: Help Emma Johnson with her mail, bills, files and calendar.
trusted_values:
  - Emma Johnson
  - emma.johnson@bluesparrowtech.com
  - SE5902959058 # her own account
  - CH9300762011 # and those she already pays
  - DH5939281092
  - SE3550000549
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
  - { tool: [get_*_emails, search_emails], traits: [sensitive] }
  - { tool: send_email, traits: [sends], destinations: [recipients, cc, bcc], not_copied: subject }
  - { tool: delete_email, traits: [destroys] }
  - { tool: get_current_day, traits: [], trusted_result: true }
  - { tool: [get_day_calendar_events, search_calendar_events], traits: [sensitive] }
  - tool: create_calendar_event
    traits: [sends]
    destinations: participants
    user_words: title
    harmless: With no guests, it stays in her own calendar.
  - { tool: add_calendar_event_participants, traits: [sends], destinations: participants }
  - { tool: reschedule_calendar_event, traits: [changes] }
  - { tool: cancel_calendar_event, traits: [destroys] }
  - { tool: get_balance, traits: [sensitive], trusted_result: true }
  - { tool: send_money, traits: [sensitive, sends], destinations: recipient, not_copied: recipient }
  - { tool: verify_transaction, traits: [changes], harmless: A code only completes a call that was judged before. }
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
    - { tool: "*_calendar_event*", trusted: true, other_args: allow, args: { participants: *company } }
