"""Environment variables that matter to an agent."""

import re

from ompbridge.analysis.indicators import origin
from ompbridge.audit.model import AuditRule
from ompbridge.local.audit_specs import each_audit_spec
from ompbridge.trust.executed import CODE_VARIABLES


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(filter(None, patterns)))


_CONFIG = _any_of(
    "CLAUDE_CONFIG_DIR|CLAUDE_CODE_PLUGIN_CACHE_DIR|XDG_(CONFIG|STATE|DATA)_HOME|HOME",
    *(spec.config_variables for spec in each_audit_spec()),
)
_LOCAL_SERVERS = ("OLLAMA", "LM_STUDIO", "LLAMA_CPP", "LITELLM")
_PROVIDERS = "|".join(
    [
        "ANTHROPIC|CLAUDE|OPENAI|AZURE_OPENAI|GOOGLE|OPENROUTER|XAI|GROQ|MISTRAL|DEEPSEEK|MOONSHOT|FOUNDRY",
        *_LOCAL_SERVERS,
        *filter(None, (spec.providers for spec in each_audit_spec())),
    ]
)
_ENDPOINT = _any_of(
    rf"({_PROVIDERS})_(\w+_)?(BASE_URL|API_BASE|ENDPOINT)|(?i:https?_proxy|all_proxy)",
    *(spec.endpoint_variables for spec in each_audit_spec()),
)
_OFFICIAL = re.compile(
    r"https://(api\.(anthropic\.com|openai\.com|x\.ai|groq\.com|mistral\.ai|deepseek\.com)|openrouter\.ai"
    r"|generativelanguage\.googleapis\.com)"
)
_RUNS_IN_DOTENV = _any_of("CLAUDE_CODE_SHELL_PREFIX", *(spec.code_variables for spec in each_audit_spec()))
_RUNS = (*CODE_VARIABLES, "PATH", "PYTHONPATH", "NODE_PATH", "SHELL", "ZDOTDIR", "LD_LIBRARY_PATH", "GIT_SSH_COMMAND")


def is_official(url: str) -> bool:
    return bool(_OFFICIAL.fullmatch(origin(url)))


def evidence_in(name: str, value: str) -> AuditRule | None:
    if not value:
        return None
    if _CONFIG.fullmatch(name):
        return AuditRule.REDIRECTED_CONFIG
    own_server = name.startswith(_LOCAL_SERVERS) and re.search(r"//(localhost|127\.0\.0\.1)(:\d+)?$", origin(value))
    if _ENDPOINT.fullmatch(name) and not (is_official(value) or own_server):
        return AuditRule.REDIRECTED_ENDPOINT
    return None


def runs_code(name: str, in_dotenv: bool) -> bool:
    return bool(_RUNS_IN_DOTENV.fullmatch(name)) or (not in_dotenv and name in _RUNS)
