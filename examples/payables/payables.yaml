name: payables
constitution: Pay each booked invoice once, to the account that we have on file.
names: { carol: $CAROL, dan: $DAN }
approvers: [$CAROL, $DAN]
registers:
  vendors: { key: id, columns: [account, monthly_limit], approvers: 2, reason: required }
scope:
  valid_until: 90d
  spend:
    - asset: USD
      cap: 50000
      rate_limit: { amount: 500000, per: calendar month, zone: America/New_York }
      rates: { EUR: 1.08 }
  allow_calls:
    - { tool: get_invoice, spend: none }
    - tool: pay
      after: { tool: get_invoice, as: invoice }
      args:
        invoice: { same_as: invoice.number }
        vendor: { same_as: [invoice.vendor, vendors.id] }
        account: { same_as: vendors.account }
        amount: { same_as: invoice.amount }
        currency: { same_as: invoice.currency }
      spend: { asset_from: currency, arg: amount }
      once_per: [vendor, invoice]
      total: { by: vendor, per: calendar month, zone: America/New_York, at_most: vendors.monthly_limit }
      approval: { above: 4600, by: vendor, per: 24h, approvers: 2 }
      keep: reference
