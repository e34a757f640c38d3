# Uses each part of AgentPool's format once.
name: workshop
storage:
  providers: [{type: sql, url: "sqlite:///history.db"}]
observability: {enabled: false}
skills: {paths: [./skills]}
prompts: {system_prompts: {terse: {content: Be terse., category: role}}}
responses: {Verdict: {response_schema: {type: inline}}}
commands: {status: Summarise the work so far}
jobs: {}
resources: {docs: "file://./docs"}
compaction: {preset: balanced}
conversion: {}
model_variants:
  quick: {type: string, model: "openai:gpt-5-mini", temperature: 0.3, top_p: 0.9}
default_agent: planner
pool_server: {type: acp, subagent_display_mode: tool_box}
agents:
  planner:
    type: native
    display_name: Planner
    model:
      type: fallback
      models:
        - {type: anthropic, identifier: claude-sonnet-4-5}
        - quick
    system_prompt: [Plan first., {type: static, content: Then delegate.}]
    tools:
      - type: subagent
      - type: agent_cli
    connections: [{type: node, name: scout}]
  scout:
    model: quick
    toolsets: [{type: file_access}]
    mcp_servers: ["uvx mcp-server-fetch"]
  sandboxed:
    model: openai:gpt-5
    environment: {type: docker}
    tools: [{type: process_management}]
  coder:
    type: acp
    provider: custom
    command: my-agent
    args: ["--stdio"]
    env_vars: {LEVEL: debug}
    auto_approve: true
  second: {type: acp, provider: registry, registry_id: opencode}
  remote: {type: t3}
teams:
  pipeline:
    mode: sequential
    members: [scout, coder]
    shared_prompt: Work in small steps.
mcp_servers:
  - "uvx mcp-server-git"
  - {type: streamable-http, name: docs, url: "https://example.com/mcp", timeout: 30}
