# Each try starts at the first step. The first try makes a mistake, and the second mends it.
- pace: 70ms
  think: I will look at the tax as it is now.
  calls:
    - {tool: grep, args: {pattern: "^tax=0$"}}
    - {tool: grep, args: {pattern: "^tax=200$"}}
- wait: 600ms
  calls:
    - tool: edit
      each: "{{result 1 | found}}"
      args: {path: shop.conf, old_text: tax=0, new_text: tax=200}
    - tool: edit
      each: "{{result 2 | found}}"
      args: {path: shop.conf, old_text: tax=200, new_text: tax=20}
- wait: 500ms
  pace: 40ms
  say: The tax is 20 percent now.
