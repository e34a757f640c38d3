# Every key, placeholder and filter of a script.
- wait: 1ms
  pace: 1ms
  think: Look.
  calls:
    - {tool: glob, each: lead.yml, args: {pattern: "{{item}}"}}
- calls:
    - {tool: glob, each: "{{result 1 | head 0}}", args: {pattern: "{{item}}"}}
  say: "{{results}}"
  otherwise: "{{prompt}}/{{result 1 | body | found | head 1 | cut 8 | indent}}/{{results | head 0 | or none}}"
