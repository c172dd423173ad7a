"""What a harness loses of a skill or a command that it does get."""

from collections.abc import Iterator, Sequence

from ompbridge.contract.components import ComponentKind, Prompt
from ompbridge.harnesses import component_writer
from ompbridge.local.harness_specs import HarnessSpec
from ompbridge.local.text import brief, some

_LISTED = 3


def of_prompts(spec: HarnessSpec, prompts: Sequence[Prompt]) -> dict[ComponentKind, list[str]]:
    """For each kind, a sentence for each way in which some are limited."""
    alike: dict[tuple[ComponentKind, str], list[str]] = {}
    for prompt in prompts:
        for reason in _reasons(spec, prompt):
            alike.setdefault((prompt.kind, reason), []).append(brief(prompt.name, 70))
    found: dict[ComponentKind, list[str]] = {}
    for (kind, reason), names in alike.items():
        found.setdefault(kind, []).append(f"{some(names, _LISTED)}: {reason}")
    return found


def _reasons(spec: HarnessSpec, prompt: Prompt) -> Iterator[str]:
    for key, value in (("model", prompt.model), ("allowed-tools", prompt.allowed_tools)):
        if value and key in spec.ignored_keys:
            yield f"{key} has no effect, since {spec.ignored_keys[key]}"
    if prompt.allowed_tools and not prompt.may_grant and "allowed-tools" not in spec.ignored_keys:
        yield "allowed-tools spares no question until a review has shown it"
    if prompt.fork and spec.lacks_component(ComponentKind.AGENT):
        yield "it runs in the main conversation, for want of subagents"
    lacking = "" if prompt.is_native else component_writer.uncopied(prompt)
    if lacking:
        yield f"its copy lacks {brief(lacking)}, for which the model is sent to the original folder"
