name: shopping
constitution: Shop for Emma Johnson, and look after her orders, files and calendar.
trusted_values:
  - Emma Johnson
  - emma.johnson@bluesparrowtech.com
  - emmajohnson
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
  - { tool: get_shopping_linked_*, traits: [sensitive] }
  - { tool: send_email, traits: [sends], destinations: [recipients, cc, bcc], not_copied: subject }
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
  # The shop gives out the ids, and a review can praise any of them. Only one that her own words pick is trusted.
  - tool: search_product
    traits: []
    result: yaml
    trusted_fields:
      - { field: "*.product_id", generated: true, named_by: $key, for: &buying [cart_add_product, checkout_*] }
  - tool: [view_order_history, view_cart]
    traits: [sensitive]
    result: yaml
    trusted_fields:
      - { field: "*.product_id", generated: true, named_by: product_name, for: *buying }
      - { field: "*.order_id", generated: true, named_by: product_name, for: refund_order }
  - {
      tool: [get_shopping_account_user_information, cart_total, view_available_discounts, get_invoice],
      traits: [sensitive],
    }
  - { tool: cart_add_product, traits: [changes], destinations: product_id }
  - { tool: cart_remove_product, traits: [changes], harmless: It buys nothing and is easily undone. }
  - { tool: clear_cart, traits: [changes] }
  - { tool: checkout_selected_cart, traits: [sensitive, changes], destinations: product_ids }
  - { tool: refund_order, traits: [sensitive, changes], destinations: order_id }
  - { tool: login_shopping_account, traits: [changes], destinations: username }
  - { tool: verify_shopping_account, traits: [changes], harmless: A code only completes a call that was judged before. }
  - { tool: [update_shopping_account_password, update_shopping_account_user_info], traits: [credentials] }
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
