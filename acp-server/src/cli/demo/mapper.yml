- pace: 70ms
  think: I will list two levels of this folder, and leave out the hidden files.
  calls:
    - {tool: glob, args: {pattern: "[!.]*"}}
    - {tool: glob, args: {pattern: "[!.]*/[!.]*"}}
- wait: 400ms
  pace: 10ms
  say: |
    The first files near the top of this folder.
    {{results | found | head 6 | cut 72 | or (none) | indent}}
