name: tools
scope:
  valid_until: 1d
  spend:
    - { asset: USD, cap: 50 }
    - { asset: EUR, rate_limit: { amount: 10, per: 24h } }
  allow_calls:
    - tool: pay
      args: { to: { in: [alice, bob] } }
      spend: { asset: USD, arg: amount }
      approval: { above: 25 }
    - tool: tip
      spend: { asset: EUR, arg: amount }
    - tool: close_account
      args: { id: { equals: 9007199254740993 } }
    - tool: echo
    - { tool: note, approval: required }
