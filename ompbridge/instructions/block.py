"""The marked block in which ompbridge puts instructions into another agent's file."""

import re

_BEGIN = "<!-- ompbridge: begin. `ompbridge sync` writes what follows, so edit the originals. -->"
_END = "<!-- ompbridge: end -->"
_BLOCK = re.compile(rf"(?:\n\n)?{re.escape(_BEGIN)}.*?{re.escape(_END)}\n?", re.DOTALL)


def without(text: str) -> str:
    return _BLOCK.sub("", text)


def replaced(text: str, instructions: str) -> str:
    """Without instructions, the file is again as it was before."""
    block = f"{_BEGIN}\n{instructions.replace(_END, '')}\n{_END}\n"
    if instructions and block in text:
        return text
    rest = without(text)
    return rest + "\n\n" * bool(rest) + block if instructions else rest
