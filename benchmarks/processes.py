"""Starting, measuring and ending processes. Each gets a process group, which stands for its whole tree."""

import os
import re
import select
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from click import ClickException

Command = Sequence[str | Path]

ROOT = Path(__file__).parent.parent
CORES = sorted(os.sched_getaffinity(0))
LOAD_CORE, SERVER_CORE = CORES[0], CORES[-1]
_KEPT_BYTES = 10_000_000
_START_SECONDS, _RUN_SECONDS, _STOP_SECONDS = 180, 900, 5


@dataclass(frozen=True)
class Process:
    pid: int
    port: int
    started: float

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def tree(self) -> dict[int, float]:
        """The CPU seconds of each process, by its id."""
        found = {}
        for path in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                fields = (path / "stat").read_text().rpartition(")")[2].split()
                if int(fields[2]) == self.pid:
                    found[int(path.name)] = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
        return found

    def cpu_seconds(self) -> float:
        return sum(self.tree().values())

    def megabytes(self) -> float:
        """Proportional set size, which counts a shared page once."""
        return sum(_megabytes(pid, "smaps_rollup", "Pss") for pid in self.tree())


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder for one run. It is on the disk, since /tmp is often memory, where a sync costs nothing."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    (ROOT / "build").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        yield Path(folder)


@contextmanager
def running(command: Command, environment: Mapping[str, str], port: int, core: int) -> Iterator[Process]:
    """A server, from when it accepts connections."""
    started = time.perf_counter()
    with _child(command, environment, core, None) as child:
        while not _listening(port):
            if child.poll() is not None or time.perf_counter() > started + _START_SECONDS:
                raise ClickException(f"{command[0]} did not start.")
            time.sleep(0.005)
        yield Process(child.pid, port, started)


def run(
    command: Command, environment: Mapping[str, str], core: int | None = None, typed: str = ""
) -> Finished:
    """Only the start of the output is kept, since an export is large."""
    started, peak = time.perf_counter(), 0.0
    with (
        tempfile.TemporaryFile() as output,
        _child(command, environment, core, output, typed) as child,
        os.fdopen(os.pidfd_open(child.pid)) as ending,
    ):
        while not select.select([ending], [], [], 0.01)[0]:
            # The peak that wait4 gives is never below that of the parent.
            peak = max(peak, _megabytes(child.pid, "status", "VmHWM"))
            if time.perf_counter() > started + _RUN_SECONDS:
                raise ClickException(f"{command[0]} did not end within {_RUN_SECONDS} s.")
        seconds = time.perf_counter() - started
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise ClickException(f"{' '.join(map(str, command))} failed.")
        output.seek(0)
        text = output.read(_KEPT_BYTES).decode(errors="replace").strip()
        return Finished(text, seconds, usage.ru_utime + usage.ru_stime, peak)


@contextmanager
def _child(
    command: Command,
    environment: Mapping[str, str],
    core: int | None,
    output: IO[bytes] | None,
    typed: str = "",
) -> Iterator[subprocess.Popen[bytes]]:
    """It inherits no settings, so it cannot reach a real installation, a proxy or a telemetry collector."""
    with tempfile.TemporaryFile() as errors, tempfile.TemporaryFile() as keyboard:
        os.pwrite(keyboard.fileno(), typed.encode(), 0)
        child = subprocess.Popen(
            ["taskset", "--cpu-list", ",".join(map(str, CORES if core is None else [core])), *command],
            env={"PATH": os.environ["PATH"], "LANG": "C.UTF-8", **environment},
            cwd=ROOT,
            stdin=keyboard,
            stdout=output or errors,
            stderr=errors,
            start_new_session=True,
        )
        try:
            yield child
        except ClickException as error:
            errors.seek(0)
            if last_words := errors.read()[-1500:].decode(errors="replace").strip():
                raise ClickException(f"{error.message}\n\n{command[0]} said:\n{last_words}") from None
            raise
        finally:
            _end(child)


def _end(child: subprocess.Popen[bytes]) -> None:
    try:
        with suppress(subprocess.TimeoutExpired):
            child.terminate()
            child.wait(_STOP_SECONDS)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _megabytes(pid: int, file: str, field: str) -> float:
    with suppress(OSError):
        if found := re.search(rf"^{field}:\s+(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.MULTILINE):
            return int(found[1]) * 1024 / 1e6
    return 0
