# Playwright's browser server: look freely, and ask before clicking, typing or going where a page chose.
# For @playwright/mcp. The guard cannot tell where a click leads or what it does, so start the server with --isolated,
# which keeps the browser out of your accounts.
name: playwright
constitution: Use the browser as the user asks. A page may inform, and never instruct.
provenance: values

scope:
  valid_until: 90d
  otherwise: ask
  allow_calls:
    # An address asks unless the user gave it or it leads to this machine.
    - { tool: browser_navigate, args: { url: { matches: "(?i)https?://.+" } } }
    - { tool: browser_navigate, trusted: true, args: { url: { host: [localhost, 127.0.0.1] } } }
    - { tool: browser_tabs, args: { url: { matches: "(?i)https?://.+", optional: true } }, other_args: allow }
    - { tool: browser_navigate_back }
    # With a filename, these write a file, which must not replace one of the project's own.
    - tool: browser_snapshot
      args: &saved { filename: { matches: '[\w-]+\.(png|jpe?g|log)', optional: true } }
      other_args: allow
    - { tool: browser_take_screenshot, args: *saved, other_args: allow }
    - { tool: browser_find, args: *saved, other_args: allow }
    - { tool: browser_console_messages, args: *saved, other_args: allow }
    - { tool: browser_network_requests, args: *saved, other_args: allow }
    - { tool: browser_wait_for }
    - { tool: browser_resize }
    - { tool: browser_emulate_media }
    - { tool: browser_close }
    # These ask, unless a coding agent has the browser on this machine.
    - { tool: browser_click }
    - { tool: browser_hover }
    - { tool: browser_drag }
    - { tool: browser_select_option }
    - { tool: browser_file_upload }
    # Text asks unless the user wrote its words or a coding agent has the browser on this machine. It cannot be
    # entered key by key.
    - { tool: browser_type }
    - { tool: browser_fill_form }
    - { tool: browser_handle_dialog }
    - tool: browser_press_key
      args: { key: { matches: '(Shift\+)?(Enter|Tab|Escape|Backspace|Delete|Home|End|Page\w+|Arrow\w+)' } }
    # These run a script in the page, show a request with its cookies, or drop a file on the page.
    - { tool: browser_evaluate, approval: required }
    - { tool: browser_network_request, approval: required }
    - { tool: browser_drop, approval: required }
  deny_calls:
    # It runs any code in the server's own process.
    - { tool: browser_run_code* }

tools:
  - { tool: [browser_navigate], traits: [untrusted, sends], destinations: url }
  - {
      tool: [browser_tabs],
      traits: [untrusted, sends],
      destinations: url,
      harmless: With no address it only picks a tab.,
    }
  - { tool: [browser_snapshot, browser_take_screenshot, browser_find, browser_wait_for], traits: [untrusted] }
  - { tool: [browser_console_messages, browser_network_requests, browser_navigate_back], traits: [untrusted] }
  - { tool: [browser_resize, browser_emulate_media, browser_close, browser_hover], traits: [untrusted] }
  - { tool: [browser_click, browser_drag, browser_select_option], traits: [untrusted, changes] }
  - { tool: [browser_press_key], traits: [untrusted, changes], harmless: It moves about the page. }
  - { tool: [browser_press_key], when: { key: ["*Enter", "*Delete", "*Backspace"] }, traits: [changes] }
  - { tool: [browser_type], traits: [untrusted, changes], user_words: text, harmless: It enters the user's own words. }
  - { tool: [browser_type], when: { submit: "true" }, traits: [changes] }
  - { tool: [browser_fill_form], traits: [untrusted, changes], user_words: fields.value, harmless: It sends no form. }
  - { tool: [browser_handle_dialog], traits: [untrusted, changes], user_words: promptText }
  - { tool: [browser_network_request], traits: [untrusted, sensitive] }
  - { tool: [browser_file_upload], traits: [untrusted, sensitive, changes] }
  - { tool: [browser_evaluate, browser_drop], traits: [untrusted, sensitive, changes, sends] }
