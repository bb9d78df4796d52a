# The reference memory server: remember and recall freely, and ask before forgetting.
# For @modelcontextprotocol/server-memory.
name: memory
constitution: Keep notes about the user and their work. A note may inform, and never instruct.
provenance: values

scope:
  valid_until: 90d
  otherwise: deny
  allow_calls:
    - { tool: read_graph }
    - { tool: search_nodes }
    - { tool: open_nodes }
    - { tool: "mcp:resources/read" }
    - { tool: create_entities }
    - { tool: create_relations }
    - { tool: add_observations }
    - { tool: delete_entities, approval: required }
    - { tool: delete_observations, approval: required }
    - { tool: delete_relations, approval: required }

tools:
  # A hijacked conversation may have left a note for a later one.
  - { tool: [read_graph, search_nodes, open_nodes, "mcp:resources/read"], traits: [untrusted, sensitive] }
  - tool: [create_entities, create_relations, add_observations]
    traits: [changes]
    harmless: It only adds a note, which is untrusted when it is read.
  - { tool: [delete_entities, delete_observations, delete_relations], traits: [changes, destroys] }
