"""Settings that keep omp and OpenCode from loading thousands of models, which is a quarter of their start."""

import json

from ompbridge.harnesses.live import MODEL

_OMP_PROVIDERS = """
    alibaba-coding-plan amazon-bedrock azure cerebras cloudflare-ai-gateway commandcode deepseek github-copilot google
    google-vertex groq huggingface kilo llama.cpp lm-studio minimax minimax-cn minimax-code minimax-code-cn mistral
    moonshot nanogpt nvidia ollama ollama-cloud openai qwen-portal together venice xai xiaomi xiaomi-token-plan-ams
    xiaomi-token-plan-cn xiaomi-token-plan-sgp zai zenmux
"""
OMP_CONFIG = {"disabledProviders": _OMP_PROVIDERS.split()}


def _model(name):
    abilities = dict.fromkeys(("attachment", "reasoning", "temperature", "tool_call"), True)
    limit = {"context": 200_000, "output": 64_000}
    return {"id": name, "name": name, "release_date": "2025-10-01", "limit": limit, **abilities}


def opencode_environment(box):
    models = {name: _model(name) for name in (MODEL, "claude-haiku-4-5")}
    provider = {"id": "anthropic", "name": "Anthropic", "env": [], "npm": "@ai-sdk/anthropic", "models": models}
    catalogue = box.root / "models.json"
    catalogue.write_text(json.dumps({"anthropic": provider}))
    return {"OPENCODE_MODELS_PATH": str(catalogue)}
