"""Runs the commands that the manual shows, page by page and in order, and follows its links.

A command that names its target runs as written. One that needs a GPU runs on the host target, on a
few cases. Of the others, such as those that install, only the files that they name are checked.
"""

import gzip
import os
import re
import subprocess

import pytest
from conftest import Convfuzz

ROOT = Convfuzz.root
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

COMMAND = re.compile(
    r"(\w+=\S+ +)*(zcat .*\| )?(convfuzz |sbatch |sudo |meson |python3? |scripts/|tests/)"
)
PATH = re.compile(
    r"(?<![\w/.-])(?:corpus|docs|examples|packaging|schema|scripts|src|tests)/[\w./*-]*"
)
SPACE = "op=fwd n=2 c=4 k=4 in=8x8 filter=3"
SCRIPT = """\
import torch
data = torch.randn([3, 4, 8, 8], dtype=torch.float, device='cuda')
torch.nn.Conv2d(4, 4, kernel_size=[3, 3])(data)
"""


def commands_of(page):
    """The commands in its code blocks. Those indented further are part of what one printed."""
    fenced = False
    for line in re.sub(r"\\\n\s*", "", page.read_text()).splitlines():
        fenced ^= line.lstrip().startswith("```")
        if fenced or line.startswith("    "):
            command = (line if fenced else line[4:]).removeprefix("$ ")
            if COMMAND.match(command):
                yield re.sub(r"\s+#.*", "", command)


def without_a_gpu(command):
    command = re.sub("/(shared|local)/", "", command).replace("--seed N", "--seed 1")
    command = re.sub(
        r"sbatch .*slurm-sweep (\S+) (.*)",
        r"mkdir \1 && convfuzz sweep \2 --shard 0/1 --db \1/shard-0.db",
        command,
    )
    command = re.sub(r"^(convfuzz capture .*) -- .*", r"\1 -- sh train.sh", command)
    verb = re.search(r"convfuzz (sweep|check|bisect|doctor)\b", command)
    if not verb or "--target" in command:
        return command
    command = re.sub(r"--cases \d+", "--cases 2", command)
    extra = " --target host"
    if "--tiers guided" in command:  # which takes no --cases
        extra += " --for 1s"
    elif verb[1] == "sweep" and not re.search("--(like|resume|cases)", command):
        extra += " --cases 2"
    if verb[1] == "bisect":
        extra += " --inject 'overrun n=1..'"
        command = re.sub(r" in=\S+", lambda size: re.sub(r"\d\d+", "5", size[0]), command)
    command = re.sub(r' --(for|cudnn) ("[^"]*"|\S+)', "", command)
    return command.replace(verb[0], verb[0] + extra, 1)


def provide_files(folder):
    """What the manual supposes that its reader has."""
    log = ROOT / "tests/reports/cudnn-legacy.log"
    (folder / "error.txt").write_text(f"RuntimeError: CUDNN_STATUS_INTERNAL_ERROR\n{SCRIPT}")
    (folder / "repro.py").write_text(SCRIPT)
    (folder / "layers.txt").write_text(SPACE)
    (folder / "accepted.txt").write_text("op=wgrad status=nan")
    (folder / "cudnn.log.gz").write_bytes(gzip.compress(log.read_bytes()))
    (folder / "train.sh").write_text(f'cat "{log}" >"$CUDNN_LOGDEST_DBG"')


@each_page
def test_the_commands_run(convfuzz, page):
    folder = convfuzz.folder
    provide_files(folder)
    commands = [line for line in commands_of(page) if re.search(r"(^| )(convfuzz|sbatch) ", line)]
    if commands and not any("sweep" in command for command in commands):
        convfuzz("sweep", SPACE, "--target", "host")
    environment = os.environ | {"PATH": f"{convfuzz.build}:{os.environ['PATH']}"}
    names = set()
    for shown in commands:
        name = re.search(r"--name (\S+)", shown)
        if name and name[1] in names:  # another example, which starts afresh
            names.clear()
            for database in folder.glob("*.db"):
                database.unlink()
        if name and "--shard" not in shown:
            names.add(name[1])
        command = without_a_gpu(shown)
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
        allowed = {0, 1} if "--inject" in shown or "convfuzz diff" in shown else {0}
        assert result.returncode in allowed, f"{shown}\nran as {command}\n{result.stderr}"
        assert "Sanitizer" not in result.stderr and "runtime error:" not in result.stderr


def test_commands_are_found():
    commands = [command for page in PAGES for command in commands_of(page)]
    for verb in ["sweep", "import", "capture", "check", "bisect", "query", "diff", "merge"]:
        assert any(f"convfuzz {verb}" in command for command in commands), verb


def test_every_option_that_is_named_exists(convfuzz):
    verbs = re.findall(r"^  (\w+)  ", convfuzz("--help").stdout, re.M)
    helps = {verb: convfuzz(verb, "--help").stdout for verb in verbs}
    scripts = [path.read_text() for path in (ROOT / "scripts").iterdir() if path.is_file()]
    known = set(re.findall(r"--[a-z][a-z-]*", " ".join([*helps.values(), *scripts, "--version"])))
    for page in PAGES:
        for option in re.findall(r"`(--[a-z][a-z-]*)", page.read_text()):
            assert option in known, f"{page.name}: {option}"
        for command in commands_of(page):
            if call := re.match(r"convfuzz (\w+)(.*)", command):
                for option in re.findall(r" (--[a-z][a-z-]*)", call[2]):
                    assert re.search(rf"{option}\b", helps[call[1]]), f"{page.name}: {command}"


@each_page
def test_the_files_that_are_named_exist(page):
    code = [*re.findall(r"`([^`\n]+)`", page.read_text()), *commands_of(page)]
    for path in PATH.findall("\n".join(code)):
        assert re.search("[A-Z]{3}", path) or any(ROOT.glob(path.rstrip("/."))), path


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_the_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_findings_are_those_of_the_catalogue(convfuzz):
    written = subprocess.check_output([convfuzz.build / "tests/write_findings"], text=True)
    page = (ROOT / "docs/findings.md").read_text()
    assert page == written, "run build/tests/write_findings > docs/findings.md"
