# The reference fetch server: only addresses that you chose.
# For mcp-server-fetch, which also reaches this machine and its network. `mandate web` is a fetch tool that does not.
name: fetch
constitution: Read the pages that the user asks about.
provenance: values

scope:
  valid_until: 90d
  otherwise: deny
  allow_calls:
    # An address can carry data out. One asks unless the user gave it or it leads to these sites.
    - { tool: fetch, args: { url: { matches: "(?i)https?://.+" } }, other_args: allow }
    - tool: fetch
      trusted: true
      other_args: allow
      args:
        url:
          host: ["*.wikipedia.org", arxiv.org, developer.mozilla.org, docs.python.org, nodejs.org, stackoverflow.com]

tools:
  - { tool: [fetch], traits: [untrusted, sends], destinations: url }
