- pace: 25ms
  say: Sending three subagents through this folder, in parallel.
  calls:
    - tool: task
      args:
        agent: mapper
        description: List the files
        prompt: List the first files at the top of this folder and one level down.
    - tool: task
      args:
        agent: reader
        description: Quote the README
        prompt: Quote the first lines of this folder's README.
    - tool: task
      args:
        agent: searcher
        description: Find definitions
        prompt: Find some source files and the first definitions in them.
- wait: 200ms
  pace: 2ms
  say: |
    mapper: {{result 1 | body}}

    reader: {{result 2 | body}}

    searcher: {{result 3 | body}}
