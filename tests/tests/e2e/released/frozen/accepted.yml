# Every key, alias and named value of the pool's file that a release accepts without a warning.
x-skipped: &shared {temperature: 1}
.skipped: 1
_skipped: 1
$skipped: 1
default_agent: whole
pool_server: {type: acp, subagent_display_mode: Tool-Box}
limits:
  max_depth: 2
  max_concurrent: 4
  max_per_turn: 1_000
  max_steps: "50"
  max_retries: 0
  idle_timeout: 1h 30m
  tool_timeout: 1500ms
  stall_timeout: 600
providers:
  chat: {api: openai-chat, base_url: "http://model.invalid/v1", api_key_env: CHAT_KEY}
  responses: {api: openai-responses, base_url: "http://model.invalid"}
  messages: {api: anthropic, base_url: "http://model.invalid"}
  generate: {api: gemini, base_url: "http://model.invalid"}
  ollama: {base_url: "http://model.invalid"}
model_variants:
  tuned: {model: "chat:a", context_window: 8192, max_tokens: 100, temperature: 0, reasoning_effort: low}
mcp_servers:
  line: server --flag
  address: http://mcp.invalid/mcp
  program: {type: stdio, command: server, args: [--flag], env: {A: "${B:-c}"}, enabled: yes}
  remote: {transport: http, url: "http://mcp.invalid/mcp", headers: {A: "${B}"}, disabled: no}
  streaming: {type: streamable-http, url: "http://mcp.invalid/mcp"}
agents:
  whole:
    type: native
    model: chat:a
    display_name: Whole
    description: Has every key
    system_prompt: [Text, {type: static, content: Text}, {type: file, path: lead.yml}]
    tools: [task, read, grep, glob, write, edit, bash, plan]
    toolsets: [subagent, process_management, {type: file_access, enabled: on, tools: {write: off}}]
    mcp_servers: [server, {name: named, command: server}]
    context_window: 32768
    max_tokens: 1000
    temperature: 0.5
    reasoning_effort: none
  merged: {<<: *shared, system_prompt: Text, description: ~}
  variant: {model: tuned, reasoning_effort: minimal}
  list: {model: ["responses:a", "messages:a"], reasoning_effort: low}
  fallback: {model: {type: fallback, models: ["generate:a", tuned]}, reasoning_effort: medium}
  identifier: {model: {type: string, identifier: "ollama:a:b"}, reasoning_effort: high}
  typed: {model: {type: anthropic, identifier: a}, reasoning_effort: xhigh}
  scripted: {model: "script:lead.yml", reasoning_effort: max}
  external:
    type: acp
    command: agent
    args: [--flag]
    env: {A: b}
    cwd: .
    permission: ask
    description: Has every key
    display_name: External
  allowed: {type: acp, command: agent --flag, permission: allow}
  rejected: {type: acp, command: agent, args: --one --two, permission: reject}
  aliases: {type: acp, provider: custom, command: agent, extra_args: [a], env_vars: {A: b}, auto_approve: true}
  claude: {type: acp, provider: claude}
  claude-acp: {type: acp, registry_id: claude-acp}
  claude-code-acp: {type: acp, registry_id: claude-code-acp}
  codex: {type: acp, provider: codex}
  codex-acp: {type: acp, registry_id: codex-acp}
  opencode: {type: acp, provider: opencode}
  gemini: {type: acp, provider: gemini}
  qwen: {type: acp, provider: qwen}
  qwen-code: {type: acp, registry_id: qwen-code}
  cursor: {type: acp, provider: cursor}
teams:
  together: {mode: parallel, members: [whole, external], description: Both, display_name: Together}
  in-order: {mode: sequential, members: "whole, together"}
