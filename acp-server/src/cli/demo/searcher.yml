# It searches only a few files near the top, so that a huge folder takes no longer.
- pace: 70ms
  think: I will look for source files near the top of this folder.
  calls:
    - {tool: glob, args: {pattern: "[!.]*.{rs,py,js,ts,go,c,cpp,java,rb}"}}
    - {tool: glob, args: {pattern: "[!.]*/*.{rs,py,js,ts,go,c,cpp,java,rb}"}}
    - {tool: glob, args: {pattern: "[!.]*/*/*.{rs,py,js,ts,go,c,cpp,java,rb}"}}
- wait: 600ms
  pace: 70ms
  think: I will search the first few of them for definitions.
  calls:
    - tool: grep
      each: "{{results | found | head 5}}"
      args:
        pattern: '^(\w+ )*(fn|def|func|function|class|struct|enum|trait|type) \w'
        path: "{{item}}"
  otherwise: There are no source files in the top three levels.
- wait: 600ms
  pace: 12ms
  say: |
    The first definitions in the first source files.
    {{results | found | head 4 | cut 72 | or (none) | indent}}
