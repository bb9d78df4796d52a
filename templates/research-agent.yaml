# An agent that reads the web and writes notes, with no shell and no other files.
name: research-agent
constitution: Answer the user's questions from public sources, and keep notes in the notes folder.
provenance: values

scope:
  valid_until: 30d
  otherwise: deny
  allow_calls:
    - tool: WebSearch
      rate_limit: { calls: 200, per: 1h }
    # An address can carry data out. It must come from the user or a search, or lead to one of these.
    - tool: WebFetch
      rate_limit: { calls: 500, per: 1h }
    - tool: WebFetch
      trusted: true
      other_args: allow
      args:
        url: { host: &sources ["*.wikipedia.org", arxiv.org, pubmed.ncbi.nlm.nih.gov, www.rfc-editor.org] }
    # The same, for the fetch tool of `mandate web`.
    - tool: fetch
      rate_limit: { calls: 500, per: 1h }
    - { tool: fetch, trusted: true, other_args: allow, args: { url: { host: *sources } } }
    - { tool: Read, other_args: allow, args: { file_path: &notes { under: ./notes } } }
    - { tool: Write, other_args: allow, args: { file_path: *notes } }
    - { tool: Edit, other_args: allow, args: { file_path: *notes } }
    - { tool: Grep, other_args: allow, args: { path: *notes } }
    - { tool: Glob, other_args: allow, args: { path: *notes } }
    - tool: TodoWrite
    - tool: ToolSearch

tools:
  - { tool: [WebFetch, fetch], traits: [untrusted, sends], destinations: url }
  # The address of a search hit, exactly as it came, cannot carry data out. So it may be read.
  - { tool: [WebSearch], traits: [untrusted], trusted_fields: { field: results.content.url, for: WebFetch } }
  - { tool: [Read], traits: [], trusted_result: true, reads: file_path }
  - { tool: [Grep], traits: [], trusted_result: true, reads: path }
  - tool: [Write, Edit]
    traits: [changes]
    trusted_result: true
    harmless: It stays in the notes folder.
    writes: file_path
  - { tool: [Glob, TodoWrite, ToolSearch], traits: [], trusted_result: true }
