name: buyer
constitution: Pay Alice and Bob for finished work.
heartbeat: 10m
scope:
  valid_until: 30d
  jurisdiction: [US]
  spend:
    - { asset: USD, cap: 50, rate_limit: { amount: 200, per: 24h } }
  allow_calls:
    - tool: pay
      args: { to: { in: [alice, bob] }, invoice: { optional: true } }
      spend: { asset: USD, arg: amount }
