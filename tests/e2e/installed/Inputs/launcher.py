"""Holds an installed program against the same program run directly: launcher.py HEDDLE LAUNCHER DIRECT"""
import json
import os
import resource
import signal
import sqlite3
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

HEDDLE, LAUNCHER, DIRECT = sys.argv[1:]
HOME = Path(os.environ["HEDDLE_HOME"])


def behaviour(program: str, arguments: list[str], prepare: Callable[[], object] | None) -> tuple[int, bytes, bytes]:
    done = subprocess.run(["a name", *arguments], executable=program, input=b"in\0put", capture_output=True,
                          preexec_fn=prepare, check=False)
    return done.returncode, done.stdout, done.stderr


def compare(prepare: Callable[[], object] | None = None) -> None:
    for arguments in (["describe", "7", "", "two words", "é\n'\""], ["raise", "11"], ["raise", "15"], ["raise", "9"]):
        ours, theirs = behaviour(LAUNCHER, arguments, prepare), behaviour(DIRECT, arguments, prepare)
        assert ours == theirs, (ours, theirs)


def count_runs() -> int:
    return int(json.loads(subprocess.check_output([HEDDLE, "status", "echo", "--json"]))["runs"])


def disturb_signals() -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])


def listener() -> "subprocess.Popen[str]":
    process = subprocess.Popen([LAUNCHER, "listen"], stdout=subprocess.PIPE, text=True, process_group=0)
    assert process.stdout and process.stdout.readline() == "ready\n"
    return process


def check_signals() -> None:
    """Real-time signals queue, so one that was delivered twice would show."""
    process = listener()
    assert process.stdout
    for send, number in ((os.kill, signal.SIGINT), (os.kill, signal.SIGRTMIN), (os.killpg, signal.SIGRTMIN)):
        send(process.pid, number)
        assert process.stdout.readline() == f"{int(number)}\n"
    os.kill(process.pid, signal.SIGTSTP)
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
    os.kill(process.pid, signal.SIGCONT)
    os.kill(process.pid, signal.SIGINT)
    assert process.stdout.readline() == "2\n"
    os.kill(process.pid, signal.SIGUSR2)
    assert process.communicate()[0] == "" and process.returncode == 0

    # The output ends only if the program dies with its launcher.
    for number in (signal.SIGTERM, signal.SIGKILL):
        process = listener()
        process.send_signal(number)
        assert process.communicate()[0] == "" and process.returncode == -number


def check_concurrent_runs() -> None:
    """All 200 are running at once, and end while two `status` commands take in their feedback."""
    before = count_runs()
    processes = [listener() for _ in range(200)]
    readers = []
    for index, process in enumerate(processes):
        process.send_signal(signal.SIGUSR2)
        if index in (50, 60):
            readers.append(subprocess.Popen([HEDDLE, "status"], stdout=subprocess.DEVNULL))
    assert all(process.wait() == 0 for process in processes + readers)
    assert count_runs() == before + 200


def check_stores() -> None:
    before = count_runs()
    database = sqlite3.connect(HOME / "store.db", isolation_level=None)
    database.execute("BEGIN EXCLUSIVE")
    compare()
    database.close()
    assert count_runs() == before + 4

    compare(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    assert count_runs() == before + 4 and not any((HOME / "spool").iterdir())

    (HOME / "programs/echo/route").write_bytes(b"\xff" * 3000)
    compare()
    HOME.rename(HOME.with_name("gone"))
    compare()
    assert not HOME.exists()


def check_privacy() -> None:
    subprocess.run([LAUNCHER, "a-secret"], check=True, stdout=subprocess.DEVNULL)
    [record] = (HOME / "spool").iterdir()
    assert "replay" not in json.loads(record.read_text()) and "a-secret" not in record.read_text()
    for path in (HOME, *HOME.iterdir(), record):
        assert path.stat().st_mode & 0o077 == 0, path


resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
check_privacy()
compare()
compare(disturb_signals)
check_signals()
check_concurrent_runs()
check_stores()
