"""Phases, token timing and gauges for a Python program under `scope run`.

Copy this file beside your program. Outside `scope run` it does nothing.

    with scope.phase("load"):
        model = load()
    with scope.TokenTimer(prompt_tokens=len(prompt)) as timer, scope.phase("decode") as decode:
        for token in generate(model, prompt):
            timer.token()
            decode.add_tokens(1)

If PyTorch is using a GPU, each phase waits for it at both ends, and records the
allocator's figures as gauges.
"""
import contextlib
import itertools
import json
import os
import sys
import time

try:
    _file = os.open(os.environ["SCOPE_MARKERS"], os.O_WRONLY | os.O_APPEND)
except (KeyError, OSError):
    _file = None
_ids = itertools.count()


def _send(**event):
    if _file is None:
        return
    try:
        # One write for each line, so that those of several processes do not mix.
        line = json.dumps({**event, "t": time.monotonic_ns()}, default=str, allow_nan=False)
        os.write(_file, line.encode() + b"\n")
    except (OSError, TypeError, ValueError):
        if event.pop("meta", None):  # the phase matters more
            _send(**event)


def _new_id():
    return f"{os.getpid()}-py{next(_ids)}"


def _settle_gpu():
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if _file is None or cuda is None or not cuda.is_initialized():
        return
    cuda.synchronize()
    cards = range(cuda.device_count())
    gauge("allocator_allocated_bytes", sum(map(cuda.memory_allocated, cards)))
    gauge("allocator_peak_bytes", sum(map(cuda.max_memory_allocated, cards)))  # so far
    gauge("allocator_reserved_bytes", sum(map(cuda.memory_reserved, cards)))


def gauge(name, value):
    """Records one reading of a figure of your own."""
    _send(event="gauge", name=name, value=float(value))


def mark(name, tokens=0):
    """Ends the last mark and, unless name is empty, begins the next."""
    _settle_gpu()
    _send(phase=name, tokens=int(tokens))


class Span:
    """An open phase."""

    def __init__(self):
        self.id = _new_id()

    def add_tokens(self, n):
        _send(event="add", id=self.id, tokens=int(n))


@contextlib.contextmanager
def phase(name, group="", tokens=0, **meta):
    """Marks a block, or a function, as a phase. Phases nest and overlap freely."""
    span = Span()
    _settle_gpu()
    _send(event="begin", id=span.id, phase=name, group=group, tokens=int(tokens), meta=meta)
    try:
        yield span
        _settle_gpu()
    finally:
        _send(event="end", id=span.id)


class TokenTimer:
    """Times one request, from now until end() or the end of its with block."""

    def __init__(self, prompt_tokens=0, label="", warmup=False):
        self._id = _new_id()
        self._tell("request", warmup=bool(warmup))
        if prompt_tokens:
            self.usage(prompt=prompt_tokens)
        if label:
            self._tell("label", name=label)

    def _tell(self, event, **fields):
        if self._id:
            _send(event=event, id=self._id, **fields)

    def token(self, n=1):
        """Records that n tokens arrived together."""
        if n > 0:
            self._tell("token", tokens=int(n))

    def usage(self, prompt=0, output=0):
        """Gives the engine's own counts, which win."""
        self._tell("usage", prompt_tokens=int(prompt), tokens=int(output))

    def end(self, error=None):
        """Ends the request. Only the error's type is kept: its text could hold a prompt."""
        if error is None:
            self._tell("end")
        elif isinstance(error, Exception):
            self._tell("fail", name=type(error).__name__)
        else:  # KeyboardInterrupt, GeneratorExit, asyncio.CancelledError
            self._tell("cancel")
        self._id = None

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        self.end(error)
