# The hub and its workers in one container, reachable from this machine only.
#
#   docker compose up --build --detach
#   docker compose exec hub simplex-hub url
name: simplex-hub

services:
  hub:
    build:
      context: .
      target: hub
      args:
        # Where the Linux executable is, from this folder. In a source checkout it is out/simplex-hub.
        BINARY: ${SIMPLEX_HUB_BINARY:-simplex-hub}
    # Add "--mock" to try it without a model key.
    command: [serve, --listen, "0.0.0.0:8800"]
    init: true
    restart: unless-stopped
    # Longer than the hub's own stop ladder.
    stop_grace_period: 30s
    ports:
      - "127.0.0.1:8800:8800"
    # Taken from your shell, where set.
    environment:
      - ANTHROPIC_API_KEY
      - DEEPSEEK_API_KEY
      - GEMINI_API_KEY
      - OPENAI_API_KEY
      - OPENROUTER_API_KEY
      - QWEN_API_KEY
      - ZHIPU_API_KEY
      - MODEL_API_KEY
    volumes:
      - data:/data
      # To let agents work on a folder of this machine, which user 1000 must be able to write:
      # - /path/to/project:/workspace

volumes:
  data:
