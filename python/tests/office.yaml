name: office
provenance: values
fence: true
tools:
  - { tool: [pay, book, deploy, fetch, delegate, transfer], traits: [], trusted_result: true }
  - { tool: read, traits: untrusted, trusted_fields: email }
  - { tool: send, traits: sends, trusted_result: true, destinations: to }
scope:
  valid_until: 1d
  spend: [{ asset: USD, cap: 50 }]
  deny_calls: [{ tool: deploy, args: { env: { in: [prod] } } }]
  allow_calls:
    - { tool: pay, args: { ref: any, key: any }, spend: { asset: USD, arg: amount }, approval: { above: 10 } }
    - { tool: fetch, args: { url: { equals: "https://ours.test/" } } }
    - { tool: book }
    - { tool: deploy }
    - { tool: delegate }
    - { tool: transfer }
    - { tool: read }
    - { tool: send }
