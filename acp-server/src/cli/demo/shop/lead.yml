- pace: 25ms
  say: Each worker gets a copy, and its change lands only if `sh test.sh` passes.
  calls:
    - tool: task
      args:
        agent: tax
        description: Add the tax
        prompt: Set the tax to 20 percent.
        isolation: worktree
        check: sh test.sh
    - tool: task
      args:
        agent: shipping
        description: Make shipping free
        prompt: Make shipping free.
        isolation: worktree
        check: sh test.sh
    - tool: task
      args:
        agent: currency
        description: Switch to euros
        prompt: Set the currency to euros.
        isolation: worktree
        check: sh test.sh
- wait: 200ms
  pace: 4ms
  say: |
    tax#1: {{result 1 | head 1}}
    shipping#1: {{result 2 | head 1}}
    currency#1: {{result 3 | head 1}}
