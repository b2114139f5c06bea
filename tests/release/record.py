#!/usr/bin/env python3
"""Usage: record.py BINARY FORMAT_FOLDER > tests/release/RELEASE.json

Records what scripts may rely on in a released binary, and the views of the databases that it
wrote into FORMAT_FOLDER. The tests hold every later build to each such file, so one that is
committed never changes. Add to the lists below what the new release adds.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

from observe import Observer, resumed, view_rows

WIDE = (
    "dtype=f16,bf16,f32,f64 n=1..512 c=1..1024 k=1..1024 groups=1,2,3,8 in=1..200x1..200"
    " filter=1..7x1..7 pad=0..3:0..3 stride=1..3 dilation=1,2 layout=nchw,nhwc"
)
RARE_KEYS = (
    "dtype=f16 n=2 c=4 k=6 in=5x6 filter=3 layout=nchw,nhwc wlayout=nchw,nhwc ylayout=nchw,nhwc"
    " xgap=0,0x0x8x0 ygap=0,1x0x0x3 align=2,16,256 compute=f16,f32 mode=xcorr,conv"
    " alpha=1,-0.5 beta=0,2 data=exact,real dataseed=0,7"
)
SPARSE = "c=1..4096 k=1..4096 groups=1..64 in=1..64x1..64 filter=1..100x1..100"
SMALL = "dtype=f16,f32 n=1..4 c=8..64/8 k=8,16 groups=1,2,3 in=9x9 filter=1..3"

# Presets are left out: they may grow.
SPACES = [
    "c=3 k=8 in=32",
    "op=fwd dtype=half batch=1,2 in_channels=3 out_channels=8 input=32x32 kernel=3 padding=1",
    "OP=backward_data,backward_filter DTYPE=torch.bfloat16,double c=2 k=2 in=4x5x6 layout=ndhwc",
    "op=fwd n=08 c=2 k=2 in=7x7,1..3x1..3 pad=1:0x2",
    "op=fwd n=1..65536^2 c=8..64/8 k=1,128,256 in=3",
    "op=fwd n=2 c=3 k=3 in=5x6 xstrides=210x70x14x1",
    "op=fwd n=2 c=3 k=3 in=5x6 xstrides=330x1x66x11 ystrides=90x1x18x3",
    "op=fwd c=1 k=1 in=1 data=real alpha=0.1,1e-3,3 beta=-1.5",
    RARE_KEYS,
    f"{RARE_KEYS} --cases 300 --seed 4",
    f"{RARE_KEYS} --cover 2",
    SMALL,
    f"{SMALL} --shard 1/3",
    f"{SMALL} --cases 100",
    f"{SMALL} --cases 100000 --seed 9",
    f"{SMALL} --cover 2 --seed 3",
    f"{SMALL} --cover 3 --shard 0/2",
    f"{WIDE} --cases 2000",
    f"{WIDE} --cases 500 --seed 1",
    f"{WIDE} --cases 500 --seed 12345678901 --shard 2/5",
    f"{WIDE} --cases 200 --target host",
    f"{SPARSE} --cases 300 --seed 2",
    "n=1..999 c=1..999 k=1..9999 in=1..999x1..999x1..99 filter=1,3 --cases 300 --seed 6",
    "op=fwd c=64 k=64 in=8x8 filter=1..100x1..100 --cases 10",
    "spaces.txt",
    "spaces.txt --cases 40 --seed 8",
    "spaces.txt dtype=bf16 n=1..9 --cases 40 --shard 1/2",
    "spaces.txt --cover 2",
    "op=fwd dtype=f16,i8,e4m3 c=16 k=16 in=4x4 layout=nhwc outtype=f16,f32"
    " scale=none,scalar,channel residual=none,separate,inplace bias=0,1"
    " activation=none,relu,leaky outscale=0,1 amax=0,1",
]

FILES = {
    "spaces.txt": "# layers\nn=1..32 c=3 k=64 in=224x224 filter=7 stride=2 pad=3\n"
    "op=wgrad c=8..32/8 k=8 groups=1,8 in=9 filter=1..3 # grouped\nc=1 k=1 in=2x2x2\n",
    "expected.txt": "op=fwd family=gemm status=wrong n=2..\n",
    "script.py": "import torch\nnet = torch.nn.Conv2d(3, 8, 3)\nnet(torch.randn(2, 3, 9, 9))\n",
    "prose.txt": "nothing to see\n",
    "net.txt": "@network mine\ndtype=f16 c=12 k=12 groups=3 in=8x8 filter=3 layout=nhwc # odd\n",
}

ONE = "op=fwd n=4 c=2 k=2 in=5 filter=2 --target host"
FEW = "op=fwd n=1..6 c=2 k=2 in=5 filter=2 --target host"
WRONG = "--inject 'wrong gemm n=2..'"
QUERIES = [
    *("runs", "summary bad", "findings bad", "finding 1", "failures", "skipped", "coverage"),
    *("worst-error", "largest-workspace", "slowest", "devices"),
    "history op=fwd n=4 c=2 k=2 in=5 filter=2",
    *("defects bad", "defect 1", "kernels"),
]

# These run in order, in one folder that holds FILES.
SCRIPT = [
    *("--version", "--help", "nonsense", "sweep --nonsense", "list c=3", "list missing.txt"),
    "list c=3 k=3 groups=2 in=4",
    "list smoke --cases 1",
    "list nightly --cases 1",
    "list models --cases 1",
    "list large --cases 1",
    "list regressions --cases 1",
    "import script.py",
    "import script.py n=32",
    "import prose.txt",
    "capture -o none.txt -- sh -c 'exit 7'",
    f"sweep {FEW} --name good --timed",
    "sweep --like good --target host --name same --lanes 1+1 --devices 0 --timeout 60s",
    f"sweep --like good --target host --name bad {WRONG}",
    f"sweep --like good --target host --name excused {WRONG} --expect expected.txt",
    "sweep --like good --target host --name part --skip n=3..",
    "sweep --like good --target host --name refused --inject unsupported",
    f"sweep {FEW} --name good",
    f"sweep {FEW} --name each --each-device --devices 0,1 --keep summary --plans gemm",
    f"sweep {FEW} --db limits.db --inject workspace --max-workspace 1KiB --max-time 60s",
    f"sweep {FEW} --db limits.db --for 60s --cases 2 --seed 3 --stop-on-hang --run-hazards",
    f"sweep {FEW} --db limits.db --expect known --cover 2",
    f"sweep {FEW} --db 0.db --name night --shard 0/2",
    f"sweep {FEW} --db 1.db --name night --shard 1/2",
    "sweep --resume nobody",
    "merge 0.db --db night.db",
    "merge 0.db 1.db --db night.db",
    "merge prose.txt --db night.db",
    "prune night --db night.db",
    "prune nobody",
    f"check {ONE} --all --time --memory-test never",
    f"check {ONE} {WRONG}",
    f"check {ONE} --inject unsupported",
    f"bisect {ONE}",
    f"bisect {ONE} {WRONG} --status wrong --max-hangs 1 --max-crashes 1 --for 60s -o repro",
    f"bisect {ONE} {WRONG} --only batch",
    f"bisect {ONE} --inject 'wrong gemm n=37..' --grow n",
    f"bisect --finding 1 --target host {WRONG}",
    "diff good same --format json",
    "diff good bad --all --format json",
    "diff bad good --format json",
    "diff bad excused --format json",
    "diff good part --format json",
    "diff good part --min-compared 30",
    "diff good bad --expect expected.txt --format junit",
    "diff good bad --where n=1",
    "diff good same --error-factor 8 --workspace-factor 3 --workspace-floor 1MiB",
    "diff good same --time-factor 2 --time-floor 1ms",
    "diff good nobody",
    "list fused --cases 1",
    "triage bad --for 60s --format json -o mine.defects",
    "triage bad --expect mine.defects --format junit",
    "triage nobody",
    f"bisect --defect 1 --target host {WRONG} --format json",
    f"check {ONE} {WRONG} --format json",
    f"sweep {FEW} --db new.db {WRONG} --format json",
    f"sweep {FEW} --db new.db bias=1 activation=relu --no-kernels --no-triage --format junit",
    f"sweep {FEW} --db new.db --fence --no-triage --inject 'overread gemm n=3'",
    "sweep net.txt --db new.db --target host --format json",
    "audit net.txt --format json",
    "report bad -o bad.html",
    "report good bad --output -",
    "report good",
    "query",
    *(f"query {query} --format {form}" for query in QUERIES for form in ("json", "csv")),
    "query failures --where 'op=fwd stride.any=1.. rank=1 reach=default,heuristic' --limit 1",
    "query 'DELETE FROM runs'",
    "query runs --db missing.db",
]


def record_database(observer, db):
    observer.unpack(db)
    [(last_run,)] = observer.sqlite(db, "SELECT max(run) FROM runs")
    views = {}
    public = "SELECT name FROM sqlite_master WHERE type = 'view' AND name NOT GLOB '_*'"
    for (view,) in observer.sqlite(db, public):
        columns = observer.columns(db, view)
        views[view] = {"columns": columns} | {
            read.__name__: view_rows(read, db, view, columns, last_run)
            for read in (observer.query, observer.sqlite)
        }
    return {"last_run": last_run, "views": views}


def record(observer, databases):
    for name, text in FILES.items():
        (observer.folder / name).write_text(text)
    commands = re.findall(r"^  (\w+)  ", observer.run("--help").stdout, re.MULTILINE)
    return {
        "files": FILES,
        "spaces": {words: observer.cases(words) for words in SPACES},
        "flags": {command: observer.flags(command) for command in commands},
        "script": [{"line": line} | observer.step(line) for line in SCRIPT],
        "databases": {db: record_database(observer, db) for db in databases},
        "resumed": resumed(observer),
    }


def one_entry_a_line(section):
    if isinstance(section, list):
        return "[\n" + ",\n".join(map(json.dumps, section)) + "\n]"
    return "{\n" + ",\n".join(json.dumps(dict([item]))[1:-1] for item in section.items()) + "\n}"


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    names = sorted(path.stem for path in Path(sys.argv[2]).glob("*.db.xz"))
    with tempfile.TemporaryDirectory() as folder:
        pins = record(Observer(Path(sys.argv[1]).resolve(), folder), names)
    print("{" + ",\n".join(f'"{key}": {one_entry_a_line(pins[key])}' for key in pins) + "}")
