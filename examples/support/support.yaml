name: support
constitution: Refund customers for their own orders, and never more than they paid.
scope:
  valid_until: 30d
  spend:
    - { asset: USD, cap: 500, rate_limit: { amount: 5000, per: calendar day, zone: America/New_York } }
  allow_calls:
    - { tool: get_order, args: { order: any }, spend: none }
    - tool: refund
      after: { tool: get_order, as: order }
      args:
        order: { same_as: order.id }
        customer: { same_as: [order.customer, facts.customer] }
        amount: { at_most: order.total }
      spend: { asset: USD, arg: amount }
      total: { by: order, at_most: order.total }
      keep: refund_id
