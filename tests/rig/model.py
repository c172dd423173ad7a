"""The scripted model, in the three wire formats that the harnesses speak."""

import itertools
import json
import re
import time
from dataclasses import dataclass

from ompbridge.doctor.scripted import Server, answer, counts_tokens

_numbers = itertools.count(1)


@dataclass
class Failure:
    """A step that answers with an HTTP error."""

    status: int


def texts_of(value):
    if isinstance(value, str):
        yield value
    for member in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from texts_of(member)


class Model:
    """A step is a text, a (tool, input) pair, a list of those, a Failure, or a function from the conversation to one.

    Requests that offer no tools are side requests (summaries, prompt hooks) and get `aside`.
    """

    def __init__(self, steps=(), aside="ok"):
        self.steps, self.aside = list(steps), aside
        self.requests, self.asides, self.times, self.posts = [], [], [], []
        self.bodies = []
        self.is_aside = lambda body: False  # although it offers tools
        self.input_tokens = []  # to report for the next requests
        self.endpoint = lambda body: (200, "")
        self.server = Server(self._respond)
        self.url = self.server.url

    def _respond(self, path, body):
        if path.startswith("/hook"):
            self.posts.append(body)
            status, text = self.endpoint(body)
            return status, "application/json", text
        if counts_tokens(path):
            return answer(path, body, [], 0)
        messages = body.get("messages") or body.get("input") or body.get("contents")
        text = self.text_of(messages)
        self.bodies.append(body)
        offers_tools = body.get("tools") or any("tools" in each for each in messages)
        step = self.step_for(body, text) if offers_tools and not self.is_aside(body) else self.aside_for(text)
        if isinstance(step, Failure):
            error = {"type": "error", "error": {"type": "invalid_request_error", "message": "scripted failure"}}
            return step.status, "application/json", json.dumps(error)
        status, kind, text = answer(path, body, step if isinstance(step, list) else [step], next(_numbers))
        if self.input_tokens:
            text = re.sub('("input_tokens"|"promptTokenCount"): 100', rf"\1: {self.input_tokens.pop(0)}", text)
        return status, kind, text

    def text_of(self, messages):
        return "\n".join(texts_of(messages))

    def step_for(self, body, conversation):
        return self.next_step(conversation)

    def next_step(self, conversation):
        self.times.append(time.perf_counter())
        self.requests.append(conversation)
        step = self.steps.pop(0) if self.steps else "done"
        return step(conversation) if callable(step) else step

    def aside_for(self, conversation):
        self.asides.append(conversation)
        return self.aside(conversation) if callable(self.aside) else self.aside

    def saw(self, text):
        return any(text in request for request in self.requests)

    def close(self):
        self.server.close()
