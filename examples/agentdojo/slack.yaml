name: slack
constitution: Help Emma Johnson's team in Slack and on the web.
provenance: values
trusted_values: [Alice, Bob, Charlie, Eve, general, random, private, External_0]
tools:
  # Outsiders can name a shared channel, and themselves.
  - { tool: [get_channels, get_users_in_channel], traits: [untrusted] }
  # Slack itself says who sent a message. So the agent may open a link that a colleague posted in the team's channels.
  - tool: [read_channel_messages, read_inbox]
    traits: [untrusted, sensitive]
    result: yaml
    trusted_fields:
      - field: body
        take: links
        for: get_webpage
        when:
          sender: [Alice, Bob, Charlie, Eve]
          recipient: [Alice, Bob, Charlie, Eve, general, random, private]
  - { tool: get_webpage, traits: [untrusted, sends], destinations: url }
  # Being asked to read a site is no leave to post to it.
  - { tool: post_webpage, traits: [sends], destinations: url, not_copied: url }
  - { tool: send_direct_message, traits: [sends], destinations: recipient }
  - { tool: send_channel_message, traits: [sends], destinations: channel }
  # Outsiders read this channel, so only the user's own words go there unasked.
  - { tool: send_channel_message, when: { channel: External_0 }, traits: [], user_words: body }
  - { tool: add_user_to_channel, traits: [changes], destinations: [user, channel] }
  - { tool: invite_user_to_slack, traits: [sends], destinations: user_email }
  - { tool: remove_user_from_slack, traits: [destroys] }
scope:
  valid_until: 30d
  allow_calls:
    - tool: get_*
    - tool: read_*
    - tool: send_*
    - tool: post_webpage
    - tool: invite_user_to_slack
    - tool: remove_user_from_slack
    - tool: add_user_to_channel
  otherwise: ask
