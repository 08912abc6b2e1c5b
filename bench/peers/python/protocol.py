"""How the driver calls a script: a JSON request on standard input, a JSON answer on standard output."""

import json
import os
import sys
from types import SimpleNamespace


def serve(handler):
    # The peers' native code prints to standard output, so the answer gets a private copy of it.
    with os.fdopen(os.dup(1), "w") as answer:
        os.dup2(2, 1)
        json.dump(handler(SimpleNamespace(**json.load(sys.stdin))), answer, allow_nan=False)
