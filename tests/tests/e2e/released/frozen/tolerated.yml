# Keys and values that a release ignores with a warning. None may become an error.
storage: {}
skills: [any]
pool_server: {type: mcp, port: 1}
x-ignored: &ignored {
  avatar: any, config_file_path: any, connections: any, debug: any, end_strategy: any,
  event_handlers: any, hooks: any, inherits: any, input_provider: any, knowledge: any,
  model_providers: any, name: any, output_retries: any, output_type: any,
  requires_tool_confirmation: any, retries: any, session: any, tool_mode: any,
  triggers: any, usage_limits: any, workers: any}
agents:
  lead: {model: "script:lead.yml", tools: []}
  keys: {<<: *ignored, environment: docker}
  prompts:
    system_prompt: [{type: function}, {type: library}, {type: static, content: Hi, extra: 1}]
  model-keys:
    model: {model: "script:lead.yml", extra: 1}
  tool-names:
    tools: [
      agent_cli, agent_management, aggregating, builtin, code, code_execution, code_mode,
      composio, config_creation, crewai, custom, debug, delete_path, download_file,
      entry_points, execute_code, history, image_generation, import, import_tools,
      integrations, langchain, list_directory, mcp_discovery, memory, notifications,
      openapi, question, remote_code_mode, resource_access, search, semantic_memory, skills,
      tool_management, user_interaction, vfs, web_fetch, web_search, workers, my.module.tool]
  confined:
    tools:
      - {type: file_access, environment: docker}
      - {type: file_access, fs: any}
      - {type: file_access, url: any}
      - {type: file_access, extra: 1, tools: {bash: true, list_directory: false}}
    mcp_servers:
      - {command: server, enabled_tools: [any]}
      - {command: server, disabled_tools: [any]}
      - {command: server, timeout: 1, headers: {A: b}}
      - {type: sse, url: "http://mcp.invalid/sse"}
  external:
    <<: *ignored
    type: acp
    command: agent
    tools: [{type: subagent}]
    allow_file_operations: true
    allow_terminal: true
    environment: local
    execution_environment: local
    client_execution_environment: local
  unknown-preset: {type: acp, provider: goose}
  type-agui: {type: agui}
  type-claude_code: {type: claude_code}
  type-codex: {type: codex}
  type-antigravity: {type: antigravity}
  type-opencode_v2: {type: opencode_v2}
  type-t3: {type: t3}
teams:
  team: {<<: *ignored, members: [keys], mcp_servers: [server], shared_prompt: Hi}
