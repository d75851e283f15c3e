"""A compilation outlives load, a killed job, a killed agent and a killed server, and counts once."""
import json
import os
import re
import signal
from pathlib import Path

from lab import Lab, expect, heddle, open_lab, set_load, spool, until, use


def alive(process: int) -> bool:
    try:
        return ") Z " not in Path(f"/proc/{process}/stat").read_text()
    except OSError:
        return False


def await_job(home: str, nth: int) -> tuple[int, int]:
    """The job's process, and that of its build, once this has reached the hold."""
    log = Path(f"{home}.log")
    job = int(until("the job starts", lambda: re.findall(r"as process (\d+)", log.read_text())[nth - 1 :])[0])

    def build() -> int | None:
        text = Path("held").read_text() if Path("held").exists() else ""
        return int(text) if text and alive(int(text)) and os.getsid(int(text)) == job else None

    return job, until("it builds", build)


def await_event(lab: Lab, text: str) -> None:
    until(text, lambda: any(text in event["text"] for event in lab.get("events")["events"]))


def await_end(processes: tuple[int, int]) -> None:
    until("the job's processes are gone", lambda: not any(map(alive, processes)))


with open_lab() as site:
    site.serve()
    site.register()
    site.round("desk")
    use("desk", 3)
    site.round("desk")
    Path("hold").touch()
    agent = site.worker("spare")

    first = await_job("spare", 1)
    expect([(os.getpriority(os.PRIO_PROCESS, p), os.sched_getscheduler(p)) for p in first], [(19, os.SCHED_IDLE)] * 2)
    ticks = 0

    def add_load() -> bool:
        global ticks
        ticks += 1000
        set_load(ticks)
        return not any(map(alive, first))

    until("the job gives way", add_load)
    await_event(site, "gave way")

    second = await_job("spare", 2)
    os.kill(second[0], signal.SIGKILL)
    await_event(site, "killed by signal 9")
    await_end(second)

    # A second failure in a row would hold the job back for a minute, so the program starts afresh.
    third = await_job("spare", 3)
    agent.kill()
    await_end(third)
    Path("hold").unlink()
    site.register()
    site.round("desk")
    use("desk", 3)
    Path("hold").touch()
    site.round("desk")
    agent = site.worker("spare")
    fourth = await_job("spare", 4)
    agent.kill()
    await_end(fourth)
    site.worker("spare")
    await_event(site, "was lost")

    # The job ends while the server is away.
    fifth = await_job("spare", 5)
    site.server.kill()
    site.server.wait()
    Path("hold").unlink()
    await_end(fifth)
    site.serve()
    await_event(site, "is done")
    versions = site.get("programs/sum")["versions"]
    expect([version["number"] for version in versions], [0, 1])
    assert versions[1]["guarantee"]["accepted"] and versions[1]["state"] == "current", versions
    expect(site.runs(), 3)
    until("its files are gone", lambda: not list(Path("spare/jobs").iterdir()))

    def served() -> int:
        site.round("desk")
        use("desk")
        version: int = json.loads(spool("desk")[0].read_text())["version"]
        return version

    expect(served(), 1)
    expect(json.loads(heddle("status", "sum", "--json", home="desk"))["current"], 1)
    assert "version 1 is rolled back" in site.admin("withdraw", "sum", "1")
    expect(served(), 0)
