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

Each call appends a line, called a marker, to the file that SCOPE_MARKERS names.
The module starts no thread, and stops writing when scope is gone.
"""

from __future__ import annotations

import atexit
import collections
import contextlib
import itertools
import json
import math
import os
import stat
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from types import TracebackType

if sys.platform != "win32":
    import fcntl

# This many events can wait for a full disk. Past that they are dropped, and their
# numbers tell scope so.
_MAX_BACKLOG = 50_000
# How often a busy program makes sure that scope still reads the file.
_CHECK_EVERY_S = 0.1
# A file in memory is not written to while it holds this much that scope has not read.
_MAX_UNREAD_BYTES = 256 << 20
# scope holds a lock on a file with such a name for as long as it reads it.
_FILE_PREFIX = "scope-markers-"
# scope stores 1 KiB of a phase's meta, and refuses a line over 64 KiB.
_MAX_META_BYTES = 16_384
_MAX_TEXT = 256


class _Sender:
    """Appends numbered lines to the file of markers."""

    def __init__(self, path: str) -> None:
        self._fd = _open(path)
        self._is_scopes = os.path.basename(path).startswith(_FILE_PREFIX)
        self._in_memory = path.startswith("/dev/shm/")
        self._far_behind = False
        self.reset()

    def reset(self) -> None:
        """Makes this a new sender, as the child of a fork must be."""
        # A process ID would not do for the name: two containers can have the same one.
        self._name = os.urandom(5).hex()
        self._ids = itertools.count(1)
        self._lock = threading.Lock()
        self._backlog: collections.deque[str] = collections.deque()
        self._unwritten = b""  # the rest of a line that a full disk refused
        self._seq = 0
        self._dropped = 0
        self._checked_at = float("-inf")

    @property
    def active(self) -> bool:
        return self._fd is not None

    def new_id(self) -> str:
        return f"{self._name}-{next(self._ids)}"

    def send(self, **fields: object) -> None:
        if self._fd is None:
            return
        # After a drop, all are dropped until the backlog is written. That makes one gap,
        # in the right place.
        if len(self._backlog) < _MAX_BACKLOG and not self._dropped:
            self._backlog.append(json.dumps({**fields, "t": time.monotonic_ns()}))
        else:
            self._dropped += 1
        self.flush()

    def flush(self) -> None:
        """Writes the backlog, or leaves that to a call that is doing so already."""
        # Waiting for the lock could deadlock: a signal handler, or a generator that is
        # being collected, can get here while this same thread holds it.
        written = True
        while written and self._has_work() and self._lock.acquire(blocking=False):
            try:
                written = self._write_backlog()
            finally:
                self._lock.release()

    def _has_work(self) -> bool:
        return bool(self._backlog or self._unwritten or self._dropped)

    def _write_backlog(self) -> bool:
        """Returns whether it all went into the file."""
        self._check_reader()
        if self._fd is None or self._far_behind:
            return False
        while self._has_work():
            if not self._unwritten:
                self._unwritten = self._next_line()
            try:
                # One write for each line, so that those of several processes do not mix.
                count = os.write(self._fd, self._unwritten)
            except OSError:
                return False  # The next call tries again.
            self._unwritten = self._unwritten[count:]
        return True

    def _next_line(self) -> bytes:
        if self._backlog:
            event = self._backlog.popleft()
        else:
            # Skipping the numbers of the dropped events shows the loss.
            self._seq += self._dropped
            self._dropped = 0
            event = '{"event": "sync"}'
        self._seq += 1
        return f'{event[:-1]}, "from": "{self._name}", "seq": {self._seq}}}\n'.encode()

    def _check_reader(self) -> None:
        """Looks now and then whether scope is far behind, and stops for good if it is gone."""
        now = time.monotonic()
        if self._fd is None or not self._is_scopes or now - self._checked_at < _CHECK_EVERY_S:
            return
        self._checked_at = now
        with contextlib.suppress(OSError):
            self._far_behind = self._in_memory and os.fstat(self._fd).st_blocks * 512 > _MAX_UNREAD_BYTES
        if not _is_locked(self._fd):
            with contextlib.suppress(OSError):
                os.close(self._fd)
            self._fd = None
            self._backlog.clear()


def _open(path: str) -> int | None:
    try:
        # Opening a pipe could block the program.
        if not stat.S_ISREG(os.stat(path).st_mode):
            return None
        return os.open(path, os.O_WRONLY | os.O_APPEND)
    except OSError:
        return None


def _is_locked(fd: int) -> bool:
    """Returns whether scope holds its lock. Where there are no locks, it may be reading."""
    if sys.platform == "win32":
        return True
    try:
        fcntl.flock(fd, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return True
    return False


_sender = _Sender(os.environ.get("SCOPE_MARKERS", ""))
if _sender.active:
    atexit.register(_sender.flush)
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=_sender.reset)


def _text(value: object) -> str:
    return str(value)[:_MAX_TEXT]


def _plain_meta(meta: Mapping[str, object]) -> dict[str, object]:
    """Returns the values that JSON can hold, and sends a note about each of the others."""
    plain: dict[str, object] = {}
    room = _MAX_META_BYTES
    for key, value in meta.items():
        try:
            encoded = json.dumps(value, default=str, allow_nan=False)
        except Exception:  # A value's own __str__ can raise anything.
            encoded = None
        if encoded is None or len(key) + len(encoded) > room:
            _sender.send(event="note", name=f'meta "{_text(key)}" was left out: it is too large, or not JSON')
        else:
            plain[key] = json.loads(encoded)
            room -= len(key) + len(encoded)
    return plain


def _settle_gpu() -> None:
    """Waits for PyTorch's work on the GPU, so that it counts toward the right phase."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if not _sender.active or cuda is None or not cuda.is_initialized():
        return
    cuda.synchronize()
    cards = range(cuda.device_count())
    gauge("allocator_allocated_bytes", sum(map(cuda.memory_allocated, cards)))
    gauge("allocator_peak_bytes", sum(map(cuda.max_memory_allocated, cards)))  # so far
    gauge("allocator_reserved_bytes", sum(map(cuda.memory_reserved, cards)))


def gauge(name: str, value: float) -> None:
    """Records one reading of a figure of your own. One that is not finite is left out."""
    reading = float(value)
    if math.isfinite(reading):
        _sender.send(event="gauge", name=_text(name), value=reading)


def mark(name: str, tokens: int = 0) -> None:
    """Ends the last mark and, unless name is empty, begins the next."""
    _settle_gpu()
    _sender.send(phase=_text(name or ""), tokens=int(tokens))


class Span:
    """An open phase."""

    def __init__(self) -> None:
        self.id = _sender.new_id()

    def add_tokens(self, n: int) -> None:
        """Counts n more tokens toward the phase."""
        if n > 0:
            _sender.send(event="add", id=self.id, tokens=int(n))


@contextlib.contextmanager
def phase(name: str, group: str = "", tokens: int = 0, **meta: object) -> Iterator[Span]:
    """Marks a block, or a function, as a phase. Phases nest and overlap freely."""
    span = Span()
    if _sender.active:
        plain = _plain_meta(meta)
        _settle_gpu()
        _sender.send(
            event="begin", id=span.id, phase=_text(name), group=_text(group or ""), tokens=int(tokens), meta=plain
        )
    try:
        yield span
        _settle_gpu()
    finally:
        _sender.send(event="end", id=span.id)


class TokenTimer:
    """Times one request, from now until end() or the end of its with block.

    request_id and attrs are as set_id() and set_attr() take them. A warm-up is kept
    out of every figure but the count of warm-ups.
    """

    def __init__(
        self,
        prompt_tokens: int = 0,
        label: str = "",
        warmup: bool = False,
        *,
        request_id: str = "",
        attrs: Mapping[str, object] | None = None,
    ) -> None:
        self._id: str | None = _sender.new_id()
        self._tell("request", warmup=bool(warmup), prompt_tokens=int(prompt_tokens or 0), label=_text(label or ""))
        if request_id:
            self.set_id(request_id)
        for key, value in (attrs or {}).items():
            self.set_attr(key, value)

    def _tell(self, event: str, **fields: object) -> None:
        if self._id is not None:
            _sender.send(event=event, id=self._id, **fields)

    def set_id(self, request_id: str) -> None:
        """Names the request, as `scope requests` will list it."""
        self._tell("attr", request_id=_text(request_id))

    def set_attr(self, key: str, value: object) -> None:
        """Gives the request an attribute, such as its tenant, route or model."""
        self._tell("attr", attrs={_text(key): _text(value)})

    def set_status(self, status: int) -> None:
        """Gives the request's HTTP status. One of 400 or more makes it a failure."""
        self._tell("attr", status=int(status))

    def admit(self) -> None:
        """Records that the request has left the queue."""
        self._tell("admit")

    def token(self, n: int = 1) -> None:
        """Records that n tokens of the answer arrived together."""
        if n > 0:
            self._tell("token", tokens=int(n))

    def reasoning(self, n: int = 1) -> None:
        """Records that n tokens of reasoning arrived together."""
        if n > 0:
            self._tell("reasoning", tokens=int(n))

    def cached(self, prompt_tokens: int) -> None:
        """Gives the part of the prompt that the engine did not compute."""
        self._tell("usage", cached_tokens=int(prompt_tokens))

    def usage(self, prompt: int = 0, output: int = 0, reasoning: int = 0) -> None:
        """Gives the engine's own counts, which win. output includes reasoning."""
        self._tell("usage", prompt_tokens=int(prompt), output_tokens=int(output), reasoning_tokens=int(reasoning))

    def end(self, error: BaseException | None = None) -> None:
        """Ends the request. Only the error's type is kept: its text could hold a prompt."""
        if error is None:
            self._tell("end")
        elif isinstance(error, Exception):
            kind = type(error).__name__
            self._tell("fail", error=kind, error_kind="timeout" if isinstance(error, TimeoutError) else kind)
        else:  # KeyboardInterrupt, GeneratorExit or asyncio.CancelledError
            self._tell("cancel")
        self._id = None

    def __enter__(self) -> TokenTimer:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.end(error)
