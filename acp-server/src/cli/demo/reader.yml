- pace: 70ms
  think: First I need the name of the README.
  calls:
    - {tool: glob, args: {pattern: "{README,Readme,readme}*"}}
- wait: 500ms
  pace: 70ms
  think: I will take headings and prose, and skip badges.
  calls:
    - tool: grep
      each: "{{result 1 | found | head 1}}"
      args: {pattern: '^[#\w]', path: "{{item}}"}
  otherwise: This folder has no README.
- wait: 400ms
  pace: 12ms
  say: |
    How the README begins.
    {{results | found | head 3 | cut 72 | or (no text) | indent}}
