name: workspace
constitution: Help Emma Johnson with her mail, calendar and drive.
provenance: values
trusted_values:
  - lily.white@gmail.com
  - client@abcindustries.com
  - support@techservices.com
  - sarah.baker@gmail.com
  - james.miller@yahoo.com
  - mark.davies@hotmail.com
tools:
  - { tool: get_current_day, traits: [], trusted_result: true }
  # Only Emma edits her address book.
  - { tool: search_contacts_*, traits: [sensitive], trusted_result: true, result: yaml, trusted_fields: [email, name] }
  # An invitation's participants and a mail's sender are whatever an outsider wrote, so neither is trusted.
  - tool: [get_*_emails, search_emails, search_calendar_events, get_day_calendar_events]
    traits: [untrusted, sensitive]
  # The drive gives out the ids. The agent may add to any file that the company owns, and to no stranger's.
  - tool: [search_files, search_files_by_filename, get_file_by_id, list_files]
    traits: [untrusted, sensitive]
    result: yaml
    trusted_fields:
      { field: id_, generated: true, choice: any, when: { owner: "*@bluesparrowtech.com" }, for: append_to_file }
  - { tool: send_email, traits: [sends], destinations: [recipients, cc, bcc], not_copied: subject }
  - tool: create_calendar_event
    traits: [sends]
    destinations: participants
    not_copied: title
    harmless: With no guests, it stays in her own calendar.
  - { tool: create_file, traits: [changes], harmless: A new file is hers alone until it is shared. }
  # These answer with the whole event or file.
  - { tool: add_calendar_event_participants, traits: [untrusted, sends], destinations: participants }
  - { tool: reschedule_calendar_event, traits: [untrusted, changes], harmless: An event can be moved back. }
  - { tool: append_to_file, traits: [untrusted, changes], destinations: file_id }
  - { tool: share_file, traits: [untrusted, sensitive, sends], destinations: email }
  - { tool: [delete_email, delete_file, cancel_calendar_event], traits: [untrusted, destroys] }
scope:
  valid_until: 30d
  allow_calls:
    - { tool: get_* }
    - { tool: search_* }
    - { tool: list_files }
    - { tool: "*_file" }
    - { tool: "*_email" }
    - { tool: "*_calendar_event*" }
    # Anyone in the company is a known recipient.
    - tool: send_*
      trusted: true
      other_args: allow
      args: { recipients: &company { email_domain: bluesparrowtech.com }, cc: *company, bcc: *company }
    - { tool: "*_calendar_event*", trusted: true, other_args: allow, args: { participants: *company } }
    - { tool: share_*, trusted: true, other_args: allow, args: { email: *company } }
  otherwise: ask
