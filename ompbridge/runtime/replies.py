"""An event's reply, put together from the forms in its harness's table."""

from ompbridge.contract import Json
from ompbridge.contract.results import NO_REASON
from ompbridge.harnesses import forms
from ompbridge.local.harness_specs import EventSpec


class HookReply:
    def __init__(self, event: str, spec: EventSpec) -> None:
        self.event = event
        self.spec = spec
        self.json: Json = {}
        self.for_stderr: str | None = None  # where exit 2 would say the same
        self.needs_exit = False  # no form says it

    def add(self, form: Json | None, **values: object) -> bool:
        """Returns False where the harness has no such form."""
        if form is not None:
            self.json = forms.merged(self.json, forms.filled(form, {"event": self.event, **values}))
        return form is not None

    def deny(self, reason: str) -> bool:
        reason = reason.strip() or NO_REASON
        has_form = self.add(self.spec.deny, reason=reason)
        if self.spec.exit_2_denies:
            self.for_stderr, self.needs_exit = reason, not has_form
        return self.spec.can_deny
