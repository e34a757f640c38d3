# yaml-language-server: $schema=../docs/agents.schema.json
#
# No key, and every model call stays on this machine:
#   OLLAMA_CONTEXT_LENGTH=32768 ollama serve
#   ollama pull qwen3:8b
# For llama.cpp, vLLM or LM Studio, change `base_url` and the model's name.
providers:
  ollama:
    base_url: http://127.0.0.1:11434

agents:
  lead:
    model: ollama:qwen3:8b
    context_window: 32768 # as much as the server was started with
    system_prompt: |
      You are a coding agent in the user's editor, and your context is small.
      Give searches to `explorer`. Read only the lines that you will change, and run the tests afterwards.

  # It shares the lead's model, so only one is in memory.
  explorer:
    description: Finds code and reports where it is.
    tools: [read, grep, glob]
    system_prompt: Answer the question in a few lines, with the evidence as `path:line`.

limits:
  max_concurrent: 1 # one GPU serves one request at a time
  max_steps: 30 # small models can go round in circles
  stall_timeout: 10m # a long prompt takes minutes to read
  idle_timeout: 12m
