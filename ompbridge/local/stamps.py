"""Times and identifiers in the forms that JavaScript programs write."""

import os
import time
from hashlib import sha256


def iso_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{int(seconds * 1000) % 1000:03}Z"


def uuid(seed: str | None = None) -> str:
    """Random, or always the same for one seed. The uuid module takes longer to import than a hook takes to run."""
    h = os.urandom(16).hex() if seed is None else sha256(seed.encode(errors="replace")).hexdigest()
    return f"{h[:8]}-{h[8:12]}-4{h[13:16]}-8{h[17:20]}-{h[20:32]}"
