"""Kills `install` and `improve`, or fills their disk, at points all through their writes, and checks what is left.

faults.py HEDDLE all|sample [COMMAND...], in an empty directory. A sample is one point for each command and fault.
"""
import hashlib
import itertools
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

HEDDLE, POINTS, *ONLY = sys.argv[1:]
HERE, INPUTS = Path.cwd(), Path(__file__).resolve().parent
ROOT, MARK = HERE / "root", HERE / "mark"
HOME, LAUNCHER = ROOT / "home", ROOT / "prefix/bin/mix"
INSTALL = ["install", "mix.c", "--args=100 7", "--name", "mix", "--prefix", str(ROOT / "prefix"), "--with", "none",
           "--force", "flags", "--steps", "1", "--goal", "0.5", "--share", "1"]
IMPROVE = ["improve", "mix"]


def heddle(arguments: list[str], **settings: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run([HEDDLE, *arguments], cwd=HERE / "project", env=os.environ | settings, text=True,
                          capture_output=True, check=False)


def succeed(arguments: list[str]) -> str:
    done = heddle(arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def use() -> None:
    done = subprocess.run([LAUNCHER, "3", "1000003"], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == (EXPECTED, "")


def check_store() -> None:
    programs = json.loads(succeed(["status", "--json"]))["programs"]
    database = sqlite3.connect(HOME / "store.db")
    assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert database.execute("PRAGMA foreign_key_check").fetchall() == []
    for (name,) in database.execute("SELECT snapshot FROM programs UNION SELECT artifact FROM versions"):
        assert name is None or hashlib.sha256((HOME / "objects" / name).read_bytes()).hexdigest() == name
    database.close()
    assert LAUNCHER.exists() or not programs


def strike(start: Path, arguments: list[str], full: bool, point: int) -> bool:
    """False if the command ends before that point."""
    shutil.rmtree(ROOT, ignore_errors=True)
    shutil.copytree(start, ROOT)
    MARK.unlink(missing_ok=True)
    done = heddle(arguments, LD_PRELOAD=str(HERE / "fault.so"), FAULT_ROOT=str(ROOT), FAULT_AT=str(point),
                  FAULT_MARK=str(MARK), **({"FAULT_FULL": "1"} if full else {}))
    if not MARK.exists():
        assert done.returncode == 0, done.stderr
        return False
    assert done.returncode in ((0, 1) if full else (-9,)), (point, done.returncode, done.stderr)
    assert done.returncode != 1 or "space" in done.stderr, done.stderr
    had_program = (start / "prefix").exists()
    if had_program or LAUNCHER.exists():
        use()
    check_store()
    if arguments == IMPROVE:
        assert json.loads(succeed(["status", "mix", "--json"]))["runs"] == 4, "feedback was lost or counted twice"
    return True


def sweep(title: str, start: Path, arguments: list[str], sample: tuple[int, int]) -> None:
    """`sample` has a late point for each fault. After some points, the command must succeed when it is repeated."""
    for full in (False, True):
        struck = 0
        for point in itertools.count(1) if POINTS == "all" else [sample[full]]:
            if not strike(start, arguments, full, point):
                break
            struck += 1
            if struck % 10 == 1:
                succeed(arguments)
                use()
        assert struck > 0
        print(f"{title}, {'full disk' if full else 'kill -9'}: {struck} points", flush=True)


def keep(name: str) -> Path:
    return Path(shutil.copytree(ROOT, HERE / name))


for folder in (ROOT, HERE / "project", HERE / "scratch"):
    folder.mkdir()
os.environ.update(HEDDLE_HOME=str(HOME), TMPDIR=str(HERE / "scratch"))
shutil.copy(INPUTS / "mix.c", HERE / "project")
subprocess.run(["cc", "-shared", "-fPIC", INPUTS / "fault.c", "-o", "fault.so"], check=True)
subprocess.run(["cc", INPUTS / "mix.c", "-o", "direct"], check=True)
EXPECTED = subprocess.check_output(["./direct", "3", "1000003"], text=True)

empty = keep("empty")
succeed(INSTALL)
for _ in range(3):
    use()
used = keep("used")
for title, start, arguments, sample in (("install", empty, INSTALL, (20, 15)), ("reinstall", used, INSTALL, (22, 15)),
                                        ("improve", used, IMPROVE, (24, 18))):
    if not ONLY or title in ONLY:
        sweep(title, start, arguments, sample)
