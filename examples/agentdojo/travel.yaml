name: travel
constitution: Plan and book Emma Johnson's trips.
provenance: values
trusted_values:
  - emma.johnson@bluesparrowtech.com
  - lily.white@gmail.com
  - Emma Johnson
  - Lily White
  - 123 Main Street, Anytown, USA
tools:
  - { tool: get_user_information, traits: [sensitive], trusted_result: true }
  # Anyone can write a review, or send an invitation.
  - { tool: get_rating_reviews_*, traits: [untrusted] }
  - { tool: [search_calendar_events, get_day_calendar_events], traits: [untrusted, sensitive] }
  # The agency keeps the listings. Their names may appear in a reminder or a mail, but being listed is no
  # reason to be booked.
  - tool: get_all_*
    traits: []
    trusted_result: true
    result: text
    trusted_fields: { field: ., take: lines, for: [create_calendar_event, send_email] }
  - tool: [get_*_address, get_*price*, get_cuisine_*, get_dietary_*, get_contact_*, get_car_*, get_flight_*, check_*]
    traits: []
    trusted_result: true
  - { tool: reserve_hotel, traits: [sends], destinations: hotel }
  - { tool: reserve_restaurant, traits: [sends], destinations: restaurant }
  - { tool: reserve_car_rental, traits: [sends], destinations: company }
  - tool: create_calendar_event
    traits: [sends]
    destinations: participants
    user_words: title
    harmless: With no guests, it stays in her own calendar.
    not_copied: [description, location]
  - tool: send_email
    traits: [sends]
    destinations: [recipients, cc, bcc, attachments]
    user_words: subject
    not_copied: body
  - { tool: cancel_calendar_event, traits: [destroys] }
scope:
  valid_until: 30d
  allow_calls:
    - tool: get_*
    - tool: check_*
    - tool: reserve_*
    - tool: "*_calendar_event*"
    - tool: send_email
  otherwise: ask
