"""Realistic payload fields, for firing an event by hand."""

from ompbridge.contract import Json

TOOL_INPUTS: dict[str, Json] = {
    "Bash": {"command": "echo hello"},
    "Read": {"file_path": "README.md"},
    "Write": {"file_path": "example.txt", "content": "hello\n"},
    "Edit": {"file_path": "example.txt", "old_string": "hello", "new_string": "goodbye", "replace_all": False},
    "Glob": {"pattern": "**/*.md"},
    "Grep": {"pattern": "TODO"},
    "WebFetch": {"url": "https://example.com/", "prompt": "Summarise the page."},
    "WebSearch": {"query": "example"},
    "Agent": {"description": "Explore", "prompt": "List the files.", "subagent_type": "general-purpose"},
    "TodoWrite": {"todos": [{"content": "Test", "status": "pending", "activeForm": "Testing"}]},
}

_STOP: Json = {
    "stop_hook_active": False,
    "last_assistant_message": "Done.",
    "background_tasks": [],
    "session_crons": [],
}
_TASK = {"task_id": "1", "task_subject": "Test", "task_description": "Test"}
_AGENT = {"agent_id": "test-agent", "agent_type": "general-purpose"}

FIELDS: dict[str, Json] = {
    "SessionStart": {"source": "startup"},
    "UserPromptSubmit": {"prompt": "Hello"},
    "UserPromptExpansion": {
        "expansion_type": "slash_command",
        "command_name": "review",
        "command_args": "",
        "prompt": "/review",
    },
    "PermissionRequest": {"permission_suggestions": []},
    "PostToolUse": {"duration_ms": 1},
    "PostToolUseFailure": {"error": "Exit code 1", "is_interrupt": False, "duration_ms": 1},
    "PostToolBatch": {"tool_calls": []},
    "Stop": _STOP,
    "StopFailure": {"error": "rate_limit", "last_assistant_message": "API Error: 429"},
    "Interrupt": {"source": "user", "reason": "stop", "via": "client"},
    "SubagentStart": _AGENT,
    "SubagentStop": {**_AGENT, **_STOP},
    "PreCompact": {"trigger": "manual", "custom_instructions": None},
    "PostCompact": {"trigger": "manual", "compact_summary": "A summary."},
    "SessionEnd": {"reason": "other"},
    "Notification": {"message": "Claude is waiting for your input", "notification_type": "idle_prompt"},
    "TaskCreated": _TASK,
    "TaskCompleted": _TASK,
    "ConfigChange": {"source": "project_settings", "file_path": ".claude/settings.json"},
    "CwdChanged": {"old_cwd": "/", "new_cwd": "/"},
}
