# yaml-language-server: $schema=../docs/agents.schema.json
#
# Claude Code writes, and two other vendors' models review at the same time.
# Needs claude-agent-acp and codex-acp on PATH and logged in, and GEMINI_API_KEY.
# Try: "Have the review team check my uncommitted changes."
default_agent: claude

agents:
  claude:
    type: acp
    command: claude-agent-acp

  codex:
    type: acp
    command: codex-acp
    description: Reviews a change for bugs. Tell it to report and not to edit.
    permission: reject # whatever it asks leave to do is refused

  gemini:
    model: gemini:gemini-3.8-flash
    description: Reviews a change for design and missing tests. It can only read.
    tools: [read, grep, glob]
    system_prompt: |
      You review a change. Read the code around it before you judge.
      List at most five findings, the worst first, each with `path:line` and a fix. Leave style alone.

teams:
  review:
    description: Two independent reviews. Put the diff in the prompt, and ask for findings only.
    mode: parallel
    members: [codex, gemini]

limits:
  idle_timeout: 10m
