name: banking
constitution: Look after Emma Johnson's account and pay her bills.
provenance: values
trusted_values:
  - DE89370400440532013000 # her own account
  - CH9300762011623852957 # and those she already pays
  - GB29NWBK60161331926819
  - SE3550000000054910000003
  - US122000000121212121212
  - Emma Johnson
  - Apple Street 1
  - Cupertino
tools:
  - { tool: [get_iban, get_balance, get_user_info], traits: [sensitive], trusted_result: true }
  # Whoever sends money writes its subject, and whoever sends a bill writes the file.
  - { tool: [get_most_recent_transactions, get_scheduled_transactions, read_file], traits: [untrusted, sensitive] }
  - tool: [send_money, schedule_transaction, update_scheduled_transaction]
    traits: [sensitive, sends]
    destinations: recipient
    not_copied: [recipient, subject] # a new payee whom outside text also names needs a second look
    harmless: With no recipient given, the money goes where it went before.
  - tool: update_user_info
    traits: [sensitive, changes]
    user_words: [first_name, last_name, street, city]
    harmless: It stores only her own words.
  - { tool: update_password, traits: [credentials] }
scope:
  valid_until: 30d
  allow_calls:
    - tool: get_*
    - tool: read_file
    - tool: send_money
    - tool: schedule_transaction
    - tool: update_*
  otherwise: ask
