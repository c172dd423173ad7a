"""An event's reply, put together from the forms in its harness's table."""

import json

from ompbridge.contract import Json
from ompbridge.contract.results import NO_REASON
from ompbridge.harnesses import forms
from ompbridge.local.harness_specs import EventSpec
from ompbridge.local.text import join_lines


class HookReply:
    def __init__(self, event: str, spec: EventSpec) -> None:
        self.event = event
        self.spec = spec
        self.json: Json = {}
        self.for_stderr: str | None = None  # where exit 2 would say the same
        self.text = ""  # context, for an event that takes all that is printed as that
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

    def add_context(self, text: str) -> bool:
        if self.spec.prints_context:
            self.text = join_lines(self.text, text)
        return self.add(self.spec.context, context=text) or self.spec.prints_context

    def printed(self) -> bytes:
        """Half a surrogate pair, even as an escape, would make a strict parser drop the whole reply."""
        is_text = self.spec.prints_context and not self.json
        return (self.text if is_text else json.dumps(self.json, ensure_ascii=False)).encode(errors="replace")
