"""Kills the server and the agent at one system call after another. strace delivers the SIGKILL."""
import contextlib
import http.client
import itertools
import shutil
import signal
import subprocess
from pathlib import Path

from lab import HEDDLE, Lab, environment, expect, open_lab, spool, use


def killer(call: str, nth: int) -> list[str]:
    return ["strace", "-o/dev/null", f"-etrace={call}", f"-einject={call}:signal=KILL:when={nth}"]


def kill_server(lab: Lab, call: str, nth: int) -> bool:
    """Sends a batch. Returns whether the server died before it could acknowledge that."""
    before, batch = lab.runs(), {"records": lab.records(5)}
    with subprocess.Popen([*killer(call, nth), f"-p{lab.server.pid}"], stderr=subprocess.PIPE, text=True) as tracer:
        assert tracer.stderr and "attached" in tracer.stderr.readline()
        acknowledged = False
        with contextlib.suppress(OSError, http.client.HTTPException):
            acknowledged = lab.call("POST", "/api/feedback", batch)["added"] == 5
        lab.server.kill()
    lab.server.wait()
    lab.serve()
    kept = lab.runs() - before
    assert kept == 5 or (kept == 0 and not acknowledged), (call, nth, kept)
    expect(lab.call("POST", "/api/feedback", batch)["added"], 5 - kept)
    expect(lab.runs(), before + 5)
    outcomes.add((acknowledged, kept))
    return not acknowledged


def killed_round(lab: Lab, home: str, call: str, nth: int) -> bool:
    command = [*killer(call, nth), HEDDLE, *lab.agent_arguments(home, "reporter"), "--once"]
    status = subprocess.run(command, env=environment(home), capture_output=True, check=False).returncode
    assert status in (0, -signal.SIGKILL), (call, nth, status)
    return status != 0


def kill_upload(lab: Lab, call: str, nth: int) -> bool:
    before = lab.runs()
    use("desk", 2)
    killed = killed_round(lab, "desk", call, nth)
    lab.round("desk")
    expect((lab.runs(), spool("desk")), (before + 2, []))
    return killed


def kill_first_fetch(lab: Lab, call: str, nth: int) -> bool:
    """A launcher that is in place works at once, and the next round completes what was begun."""
    for folder in ("new", "new-prefix"):
        shutil.rmtree(folder, ignore_errors=True)
    killed = killed_round(lab, "new", call, nth)
    if Path("new-prefix/bin/sum").exists():
        use("new")
    lab.round("new")
    use("new")
    expect(len(spool("new")), 1)
    return killed


outcomes: set[tuple[bool, int]] = set()
with open_lab() as site:
    site.serve()
    site.register()
    site.round("desk")
    for kill, syscall, stride in (
        (kill_server, "pwrite64", 3),
        (kill_server, "fdatasync", 1),
        (kill_server, "sendmsg", 1),
        (kill_upload, "recvfrom", 1),
        (kill_upload, "?unlink,unlinkat", 1),
        (kill_first_fetch, "?rename,?renameat,renameat2", 1),
    ):
        survived = next(nth for nth in itertools.count(1, stride) if not kill(site, syscall, nth))
        print(kill.__name__, syscall, survived)
        assert survived > 1, f"{syscall} was never called"
    # Before the commit, between it and the answer, and after both.
    expect(outcomes, {(False, 0), (False, 5), (True, 5)})
