# While this file defines no agents, the pool is the built-in one: a lead, an
# explorer and a worker on the first provider whose key is set, and the ACP
# agents on PATH. To choose for yourself, start from this:
#
# agents:
#   lead:
#     extends: lead
#     model: ollama:qwen3:8b
#   explorer:
#     extends: explorer
#   claude:
#     type: acp
#     command: claude-agent-acp
