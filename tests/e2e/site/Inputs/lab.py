"""A site on loopback for one test. A test is run as `SCRIPT HEDDLE` in an empty directory."""
import contextlib
import http.client
import json
import os
import shutil
import ssl
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
Process = subprocess.Popen[str]

HEDDLE: str = sys.argv[1]
HERE: Path = Path.cwd()
PROGRAM_OUTPUT: str = "2001\n"
WORK: list[str] = ["--work", "--allow-root", "--idle-after=0", f"--procfs={HERE}/proc"]


def expect(found: object, wanted: object) -> None:
    assert found == wanted, f"found {found!r}, wanted {wanted!r}"


def until(what: str, condition: Callable[[], T | None]) -> T:
    """Polls. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + 200
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.1)
    return value


def environment(home: str) -> dict[str, str]:
    return {**os.environ, "HEDDLE_HOME": str(HERE / home), "HOME": str(HERE / home), "USER": home}


def heddle(*arguments: str, home: str = "author", status: int = 0) -> str:
    """Returns its standard output, or its standard error if it is meant to fail."""
    done = subprocess.run([HEDDLE, *arguments], env=environment(home), capture_output=True, text=True, check=False)
    assert done.returncode == status, f"heddle {arguments} gave {done.returncode}: {done.stderr}"
    return done.stderr if status else done.stdout


def set_load(busy_ticks: int) -> None:
    """Writes the counters that agents read under WORK."""
    (HERE / "proc").mkdir(exist_ok=True)
    (HERE / "stat").write_text(f"cpu {busy_ticks} 0 0 0 0 0 0\n")
    (HERE / "stat").rename(HERE / "proc/stat")


def use(home: str, times: int = 1) -> None:
    """Runs the program that the agent of `home` has put in place."""
    for _ in range(times):
        output = subprocess.check_output([HERE / f"{home}-prefix/bin/sum", "1000"], env=environment(home), text=True)
        expect(output, PROGRAM_OUTPUT)


def spool(home: str) -> list[Path]:
    return sorted((HERE / home / "spool").glob("*.json"))


class Lab:
    """Has a token of each role, in a file of that name."""

    def __init__(self) -> None:
        self.processes: list[Process] = []
        self.server: Process
        self.port: int = 0
        self.authority: str | None = None
        for role in ("admin", "builder", "reporter", "reader"):
            Path(role).write_text(heddle("site", "issue", role, "--role", role, "--store=site"))
        set_load(0)

    def start(self, command: Sequence[str], home: str) -> Process:
        with open(f"{home}.log", "a", encoding="utf-8") as log:
            process = subprocess.Popen(command, env=environment(home), stdout=subprocess.PIPE, stderr=log, text=True)
        self.processes.append(process)
        return process

    def serve(self, *options: str) -> None:
        """Starts the server, on the port that it had before, if any."""
        self.server = self.start(
            [HEDDLE, "site", "serve", "--store=site", f"--listen=127.0.0.1:{self.port}", *options], "server"
        )
        assert self.server.stdout
        self.port = int(self.server.stdout.readline().rpartition(":")[2])

    def access(self, token: str) -> list[str]:
        url = f"http{'s' if self.authority else ''}://127.0.0.1:{self.port}"
        return [f"--server={url}", f"--token-file={token}", *([f"--ca={self.authority}"] if self.authority else [])]

    def admin(self, *arguments: str, status: int = 0) -> str:
        return heddle("site", *arguments, *self.access("admin"), status=status)

    def agent_arguments(self, home: str, token: str) -> list[str]:
        return ["site", "agent", *self.access(token), f"--name={home}", f"--prefix={home}-prefix", "--interval=0.2"]

    def round(self, home: str, *options: str, token: str = "reporter", status: int = 0) -> str:
        return heddle(*self.agent_arguments(home, token), "--once", *options, home=home, status=status)

    def worker(self, home: str) -> Process:
        return self.start([HEDDLE, *self.agent_arguments(home, "builder"), *WORK], home)

    def request(
        self, method: str, path: str, token: str | None, body: bytes | None = None, headers: dict[str, str] | None = None
    ) -> tuple[int, bytes]:
        connection = (
            http.client.HTTPSConnection("127.0.0.1", self.port, context=ssl.create_default_context(cafile=self.authority))
            if self.authority
            else http.client.HTTPConnection("127.0.0.1", self.port)
        )
        bearer = {"Authorization": f"Bearer {Path(token).read_text().strip()}"} if token else {}
        with contextlib.closing(connection):
            # A refusal can come before the body has gone.
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                connection.request(method, path, body, {**bearer, **(headers or {})})
            response = connection.getresponse()
            return response.status, response.read()

    def call(self, method: str, path: str, body: object = None, token: str = "admin") -> Any:
        status, text = self.request(method, path, token, None if body is None else json.dumps(body).encode())
        assert status == 200, f"{method} {path} gave {status}: {text!r}"
        return json.loads(text)

    def get(self, route: str) -> Any:
        return self.call("GET", f"/api/{route}")

    def runs(self) -> int:
        """The runs of the program that the site has counted. Its three counts must agree."""
        shown = self.get("programs/sum")
        count: int = shown["program"]["runs"]
        expect(sum(version["runs"] for version in shown["versions"]), count)
        expect(sum(user["runs"] for user in self.get("users")["users"]), count)
        return count

    def register(self) -> None:
        """Installs and registers sum.c, and removes its sources. Its build waits while the file "hold" exists."""
        Path("project").mkdir(exist_ok=True)
        shutil.copy(Path(__file__).with_name("sum.c"), "project")
        build = f"while [ -e '{HERE}/hold' ]; do echo $$ >'{HERE}/held'; sleep 0.1; done; cc -O1 sum.c -o sum"
        with contextlib.chdir("project"):
            heddle("install", "--name=sum", "--prefix=../author-prefix", f"--build={build}", "--run=./sum 1000",
                   "--force=sum.c:7=parallel", "--threads=2", "--with=none", "--goal=0.5", "--confidence=0.7")
        shutil.rmtree("project")
        self.admin("register", "sum")

    def records(self, count: int) -> list[dict[str, object]]:
        """Made-up feedback."""
        common = {"format": 1, "program": "sum", "edition": self.get("programs/sum")["program"]["edition"], "version": 0,
                  "started": time.time(), "seconds": 1, "end": "exit", "status": 0, "user": "u", "machine": "made-up",
                  "input": "0" * 16, "input_bytes": 0}
        return [{**common, "id": uuid.uuid4().hex} for _ in range(count)]


@contextlib.contextmanager
def open_lab() -> Iterator[Lab]:
    """Ends what the test has started, and checks that each process that still ran ends well."""
    lab = Lab()
    try:
        yield lab
    finally:
        running = [process for process in reversed(lab.processes) if process.poll() is None]
        statuses = []
        for process in running:
            process.terminate()
            statuses.append(process.wait())
        for log in sorted(HERE.glob("*.log")):
            print(f"== {log.name}\n{log.read_text(errors='replace')[-3000:]}", file=sys.stderr)
    expect(statuses, [0] * len(running))
