"""omp changes its todo list by operations; Claude Code writes the whole list."""

from ompbridge.contract import Json

_AFTER = {"start": "in_progress", "done": "completed", "drop": "abandoned", "block": "blocked", "unblock": "pending"}


def _flat(phases: list[Json]) -> list[Json]:
    return [{**task, "phase": phase.get("name")} for phase in phases for task in phase.get("tasks", ())]


def _todos(tasks: list[Json]) -> list[Json]:
    return [
        {"content": t["content"], "status": t["status"].replace("blocked", "pending"), "activeForm": t["content"]}
        for t in tasks
        if t["status"] != "abandoned"
    ]


def listed(phases: list[Json]) -> list[Json]:
    return _todos(_flat(phases))


def after(phases: list[Json], change: Json) -> list[Json]:
    op, tasks = change.get("op"), _flat(phases)
    added = [item for phase in change.get("list") or () for item in phase.get("items", ())] or change.get("items") or ()
    fresh = [{"content": item, "status": "pending"} for item in added]

    def chosen(task: Json) -> bool:
        if change.get("task"):
            return bool(task["content"] == change["task"])
        return change.get("phase") in (None, task["phase"])

    if op in ("init", "append"):
        tasks = fresh if op == "init" else tasks + fresh
    elif op == "rm":
        tasks = [task for task in tasks if not chosen(task)]
    elif op in _AFTER:
        tasks = [{**task, "status": _AFTER[op]} if chosen(task) else task for task in tasks]
    return _todos(tasks)


def task_events(phases: list[Json], change: Json) -> list[tuple[str, Json]]:
    before = {todo["content"]: todo["status"] for todo in listed(phases)}
    events = []
    for number, todo in enumerate(after(phases, change), 1):
        fields = {"task_id": str(number), "task_subject": todo["content"], "task_description": todo["content"]}
        if todo["content"] not in before:
            events.append(("TaskCreated", fields))
        elif todo["status"] == "completed" != before[todo["content"]]:
            events.append(("TaskCompleted", fields))
    return events
