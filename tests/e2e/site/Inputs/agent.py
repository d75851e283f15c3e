"""What an agent does without working: fetching, spooling and uploading."""
import os
import time
from pathlib import Path

from lab import expect, heddle, open_lab, spool, use

with open_lab() as lab:
    lab.serve()
    lab.register()
    assert "already" in lab.admin("register", "sum")
    assert "priority 9, space 50 MiB" in lab.admin("set", "sum", "--priority=9", "--space=50")
    assert "from 1 to 10" in lab.admin("set", "sum", "--priority=11", status=2)
    assert "no program called other" in lab.admin("set", "other", "--priority=1", status=1)

    # A file that has changed on the server is not installed.
    original = Path("site/objects", lab.get("programs/sum")["versions"][0]["artifact"])
    sound = original.read_bytes()
    original.chmod(0o600)
    original.write_bytes(sound + b"x")
    assert "SHA-256" in lab.round("desk", status=1)
    expect((list(Path("desk/objects").iterdir()), Path("desk-prefix").exists()), ([], False))
    original.write_bytes(sound)
    lab.round("desk", "--program=other")
    assert not Path("desk-prefix").exists()
    lab.round("desk")

    # Feedback waits for its hours, and for the server.
    use("desk", 2)
    hour = time.localtime().tm_hour
    lab.round("desk", f"--upload-hours={(hour + 3) % 24}-{(hour + 4) % 24}")
    expect((lab.runs(), [machine["spooled"] for machine in lab.get("machines")["machines"]]), (0, [2]))
    lab.server.kill()
    lab.server.wait()
    use("desk")
    assert "kept for later" in lab.round("desk", status=1)
    heddle("status", home="desk")
    expect(len(spool("desk")), 3)
    lab.serve()
    lab.round("desk", f"--upload-hours={(hour - 1) % 24}-{(hour + 2) % 24}")
    expect((lab.runs(), spool("desk")), (3, []))

    # The machine that registered the program joins in with the runs that it has, and keeps its launcher where it is.
    # A version that it made by itself is not the site's of that number, whether or not its runs had left the spool.
    use("author", 2)
    record = spool("author")[0]
    record.write_text(record.read_text().replace('"version":0', '"version":1'))
    lab.round("author", f"--upload-hours={(hour + 3) % 24}-{(hour + 4) % 24}")
    lab.round("author")
    expect([(user["user"], user["runs"]) for user in lab.get("users")["users"]], [("author", 1), ("desk", 3)])

    # A program that is installed by hand is neither replaced nor reported, until it is registered.
    Path("sum.c").write_bytes(Path(__file__).with_name("sum.c").read_bytes())
    heddle("install", "sum.c", "--name=sum", "--prefix=author-prefix")
    use("author")
    assert "another sum is installed here" in lab.round("author", status=1)
    expect(lab.runs(), 4)
    lab.admin("register", "sum")
    lab.round("desk")
    use("desk")
    lab.round("desk")
    expect(lab.runs(), 2)

    if os.geteuid() == 0:
        assert "--allow-root" in lab.round("desk", "--work", status=2)
    assert "is a site's store" in heddle(*lab.agent_arguments("x", "reporter"), "--once", home="site", status=1)
    lab.admin("remove", "sum")
    lab.round("desk")
    use("desk")
