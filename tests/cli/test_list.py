"""`list`: grids, samples, coverings, shards, presets, and what counts as an input."""

import itertools
import re

import pytest

SHAPE = "c=4 k=4 in=8x8 filter=3"
CASE = (
    "op=fwd dtype=f32 n=1 c=4 k=4 groups=1 in=8x8 filter=3x3 pad=0x0 stride=1x1 dilation=1x1"
    " layout=nchw"
)
SPACE = "dtype=f16,f32 n=1..4 c=1..6 k=6 groups=1..3 in=5x5 filter=1,3"
HUGE = "n=1..9999 c=1..9999 k=1..9999 in=9..999x9..999 filter=1..9 pad=0..99 stride=1..99"
SCRIPT = "conv = nn.Conv2d(3, 8, 3).cuda()\nx = torch.randn({}, 3, 9, 9).cuda()\nconv(x)\n"


@pytest.fixture
def cases(convfuzz):
    return lambda *args, **options: convfuzz("list", *args, **options).stdout.splitlines()


def values(lines, key):
    return {word for line in lines for word in line.split() if word.startswith(key + "=")}


def test_a_grid_is_listed_in_order_and_the_invalid_counted(convfuzz):
    result = convfuzz("list", "op=fwd", "c=4,5", "k=4", "groups=1,2", "in=8x8", "filter=3")
    assert result.stdout.splitlines() == [
        CASE,
        CASE.replace("groups=1", "groups=2"),
        CASE.replace("c=4", "c=5"),
    ]
    assert result.stderr == "convfuzz: dropped 1 invalid combination\n"


def test_a_case_is_listed_once(cases):
    assert cases("op=fwd n=1,1 c=4 k=4 in=8x8 filter=3,3x3") == [CASE]


@pytest.mark.parametrize("space", [SPACE, HUGE, "smoke"])
def test_a_sample_depends_on_the_seed_and_grows_at_its_end(cases, space):
    sample = cases(space, "--cases", 100, "--seed", 1)
    assert len(set(sample)) == len(sample) == 100
    assert cases(space, "--cases", 30, "--seed", 1) == sample[:30]
    assert cases(space, "--cases", 100, "--seed", 2) != sample


def test_sampling_exhausts_a_finite_space(cases):
    whole = cases(SPACE)
    sample = cases(SPACE, "--cases", 100000)
    assert sample != whole
    assert sorted(sample) == sorted(whole)
    assert cases(SPACE, "--for", "1h") == sample


def test_a_huge_line_does_not_drown_a_small_one(cases):
    assert CASE in cases("-", "--cases", 2, input=f"{HUGE}\n{CASE}\n")


@pytest.mark.parametrize("arguments", [[SPACE], [SPACE, "--cover", 2], ["nightly", "--cases", 99]])
def test_shards_split_the_cases_evenly(cases, arguments):
    shards = [cases(*arguments, "--shard", f"{i}/4") for i in range(4)]
    assert sorted(itertools.chain(*shards)) == sorted(cases(*arguments))
    assert max(map(len, shards)) - min(map(len, shards)) <= 1


@pytest.mark.parametrize("strength", [1, 2, 3])
@pytest.mark.parametrize(
    "space",
    [
        SPACE + " layout=nchw,nhwc",
        "op=fwd dtype=f16,f64 c=7,12,35 k=7,9,35 groups=1,3,5,7 in=2x2,7x7 filter=1,3,7 pad=0,1"
        " dilation=1,3 align=2,8",
    ],
)
def test_a_covering_has_every_valid_tuple(cases, space, strength):
    def tuples(lines):
        return {t for line in lines for t in itertools.combinations(line.split(), strength)}

    whole, covering = cases(space), cases(space, "--cover", strength)
    assert tuples(covering) == tuples(whole)
    assert len(covering) < len(whole) / 2


def test_words_override_and_complete_what_comes_before_them(convfuzz, cases):
    (convfuzz.folder / "a").write_text("op=fwd n=9 c=4 k=4 filter=3\n")
    (convfuzz.folder / "lr=0.1.txt").write_text(CASE)
    assert cases("a", "n", "=", "1", "in=8x8", "lr=0.1.txt", "n=2,", "3") == [
        CASE,
        CASE.replace("n=1 ", "n=2 "),
        CASE.replace("n=1 ", "n=3 "),
    ]


def test_lines_that_words_make_invalid_are_dropped(convfuzz):
    result = convfuzz("list", "-", "groups=2", input=f"{CASE.replace('c=4', 'c=3')}\n{CASE}\n")
    assert result.stdout.splitlines() == [CASE.replace("groups=1", "groups=2")]
    assert "dropped 1 invalid" in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(convfuzz, cases, encoding):
    text = f"# mine\r\n@TIER mine timed = yes\r\n\r\n{CASE.upper()}  # one\r\n"
    (convfuzz.folder / "f.txt").write_bytes(text.encode(encoding))
    assert cases("f.txt") == [CASE]


def test_a_file_hides_a_preset_but_a_folder_does_not(convfuzz, cases):
    (convfuzz.folder / "large").write_text(CASE)
    (convfuzz.folder / "regressions").mkdir()
    assert cases("large") == [CASE]
    assert len(cases("regressions")) >= 7


@pytest.mark.parametrize("start", ["", "# ", "n = 1\n", "k=3\npadding = [1, 1]\n"])
def test_a_report_is_told_from_a_file_of_cases(cases, start):
    lines = cases("-", input=start + SCRIPT.format(2).replace("\n", "\n" + start))
    assert values(lines, "in") == {"in=9x9"}


def test_a_file_of_cases_may_quote_a_report(cases):
    quoted = "# " + SCRIPT.format(2).replace("\n", "\n# ")
    assert cases("-", input=f"{quoted}\n{CASE}\n") == [CASE]


def test_words_complete_a_report(convfuzz, cases):
    script = SCRIPT.format("args.batch")
    assert "n=" in convfuzz("list", "-", input=script, status=2).stderr
    assert values(cases("-", "n=5", input=script), "n") == {"n=5"}


def test_words_narrow_a_preset(cases):
    lines = cases("nightly", "op=wgrad", "dtype=f16,bf16", "--cases", 300)
    assert len(lines) == 300
    assert values(lines, "op") == {"op=wgrad"}
    assert values(lines, "dtype") == {"dtype=f16", "dtype=bf16"}


def test_a_short_run_sees_every_tier_unless_it_is_off(cases):
    start = set(cases("nightly", "--cases", 40))
    for tier in ["covering", "random", "boundaries", "knobs", "models", "large", "fused"]:
        assert cases("nightly", "--tiers", tier, "--cases", 1)[0] in start
    known = set(cases("regressions"))
    assert known & start
    assert not known & set(cases("nightly", "--without", "regressions", "--cases", 500))


def test_the_default_is_a_minute_of_smoke(convfuzz):
    result = convfuzz("list")
    assert result.stdout == convfuzz("list", "smoke", "--for", "1m").stdout
    assert "estimate" in result.stderr


def test_models_holds_real_layers(convfuzz, cases):
    assert (convfuzz.root / "corpus/models").read_text().count(", on ") >= 15
    lines = cases("models", "op=fwd", "dtype=f16", "layout=nhwc")
    assert any(
        "n=32 c=3 k=64 groups=1 in=224x224 filter=7x7 pad=3x3 stride=2x2" in x for x in lines
    )


def test_only_presets_shrink_for_the_host(convfuzz, cases):
    result = convfuzz("list", "regressions", "--target", "host")
    assert "in=32800x32800" not in result.stdout
    assert "too large" in result.stderr
    assert cases("op=fwd c=2 k=2 in=32800x32800 filter=3", "--target", "host")


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        ([SHAPE, "groups=3"], "", "c=4 is not a multiple of groups=3"),
        ([HUGE, "groups=10000"], "", "groups=10000"),
        (["regressions", "n=1..999", "c=8", "groups=7"], "", "c=8 is not a multiple of groups=7"),
        (
            ["-", "c=8", "groups=7", "--cases", 1],
            "@tier a generate=random",
            "c=8 is not a multiple of groups=7",
        ),
        (["dtype=f16"], "", "smoke dtype=f16"),
        (["nighty"], "", "nightly"),
        (["gone.txt"], "", "gone.txt: No such file"),
        (["."], "", "Is a directory"),
        (["-"], "", "capture"),
        (["-"], "Dear NVIDIA, it broke.\n", "capture"),
        (["-"], f"# one\n{CASE}\n{SHAPE} groups=3\n", "stdin:3: "),
        (["-"], f"dtpye=f16 {SHAPE}\n", "dtype"),
        (["-"], "c=4 k=4\n", "stdin:1: "),
        (["-"], "@tier a\n", "no case"),
        (["-"], "@tier a shar=2\n", "share"),
        (["-"], "@tier a from=smoke\n", "not a list of cases"),
        (["-"], "@tier a generate=random\n", "--for or --cases"),
        (["-"], f"@tier a generate=random\n{CASE}\n", "takes no cases"),
        (["-"], f"{CASE}\n@words n=2\n", "before the cases"),
        ([HUGE, "--cover", 2], "", "1,000,000"),
        (["--tiers", "randm"], "", "the tiers are covering, random"),
        (["regressions", "--without", "regressions"], "", "no case"),
        *((["--shard", s], "", "--shard") for s in ["3/3", "1", "-1/3", "0/0", "0/2x", "/"]),
        (["--cases", 0], "", "--cases"),
    ],
)
def test_bad_input_gets_one_line(convfuzz, arguments, text, message):
    result = convfuzz("list", *arguments, input=text, status=2)
    assert result.stdout == ""
    assert result.stderr.count("\n") == 1
    assert message in result.stderr


def test_sweep_runs_what_list_prints(convfuzz, cases, monkeypatch):
    monkeypatch.setenv("CONVFUZZ_HOST_ENGINES", "1")  # for the tiers of runtime-compiled plans
    arguments = ["nightly", "--target", "host", "--cases", 25, "--seed", 4]
    convfuzz("sweep", *arguments)
    ran = {text for (text,) in convfuzz.sql("SELECT case_text FROM results")}
    listed = set(cases(*arguments))
    assert listed <= ran <= listed | {f"{text} data=real" for text in listed}  # tiers with real=yes


@pytest.mark.parametrize(
    ("word", "advice"),
    [
        ("n=1,024", "1,024 as 1024"),
        ("n=1, 024", "1,024 as 1024"),
        ("n=8,1,048,576", "1,048,576 as 1048576"),
        ("n=1..10,000/8", "10,000 as 10000"),
        ("pad=1x1,080", "1,080 as 1080"),
        ("alpha=1,000", "1,000 as 1000"),
    ],
)
def test_a_number_with_commas_is_refused(convfuzz, word, advice):
    (convfuzz.folder / "f.txt").write_text(f"{CASE}\n{SHAPE} {word}\n")
    assert advice in convfuzz("list", SHAPE, word, status=2).stderr
    assert re.search(f"f.txt:2: .*{advice}", convfuzz("list", "f.txt", status=2).stderr)


@pytest.mark.parametrize(
    ("value", "listed", "number"),
    [
        ("65,536", [65, 536], 65536),
        ("16,384", [16, 384], 16384),
        ("1,400", [1, 400], 1400),
        ("1..2,128", [1, 2, 128], 2128),
        ("2,147,483,648", [2, 147, 483, 648], 2147483648),
        ("64,128,256", [64, 128, 256], None),
        ("1,7,100", [1, 7, 100], None),
        ("08", [8], None),
        ("008,016", [8, 16], None),
        ("1024,064", [1024, 64], None),
    ],
)
def test_a_list_that_may_be_one_number_is_noted(convfuzz, value, listed, number):
    words = f"op=fwd {SHAPE} n={value}"
    (convfuzz.folder / "f.txt").write_text(words)
    for argument, place in [(words, ""), ("f.txt", "f.txt:1: ")]:
        result = convfuzz("list", argument)
        assert re.findall(r" n=(\d+)", result.stdout) == list(map(str, listed))
        note = f"convfuzz: {place}n={value}: .* write {number}\n" if number else ""
        assert re.fullmatch(note, result.stderr)


@pytest.mark.parametrize(
    ("value", "status", "message"),
    [("1,000,000..", 2, "as 1000000"), ("65,536..", 0, "write 65536")],
)
def test_commas_in_a_number_are_seen_in_every_kind_of_rule(convfuzz, value, status, message):
    rule = f"elements={value}"
    (convfuzz.folder / "known.txt").write_text(f"op=fwd {rule}\n")
    sweep = ("sweep", "op=fwd c=1 k=1 in=1", "--target", "host")
    convfuzz(*sweep)
    for command in [
        (*sweep, "--expect", "known.txt"),
        (*sweep, f"--skip={rule}"),
        (*sweep, "--inject", f"wrong {rule}"),
        ("diff", 1, 1, "--expect", "known.txt"),
        ("query", "failures", "--where", rule),
    ]:
        assert convfuzz(*command, status=status).stderr.count(message) == 1


NO_OUTPUT = "is larger than in=8x8"
SPARSE = "op=fwd c=64 k=64 in=8x8 filter=1..100000x1..100000"


def test_a_sample_of_a_space_with_almost_no_valid_case_is_refused(convfuzz):
    assert NO_OUTPUT in convfuzz("list", SPARSE, "--cases", 10, status=2).stderr


def test_a_walk_stops_where_the_valid_cases_run_out(convfuzz):
    result = convfuzz("list", SPARSE, status=2)
    assert len(result.stdout.splitlines()) == 64 and NO_OUTPUT in result.stderr


def test_a_sweep_keeps_what_it_ran_before_the_valid_cases_ran_out(convfuzz):
    space = "op=fwd c=6 k=6 groups=1..1000000000 in=1"
    result = convfuzz("sweep", space, "--target", "host", status=2)
    assert "is not a multiple of groups=" in result.stderr
    assert convfuzz.sql("SELECT DISTINCT groups FROM results ORDER BY 1") == [
        (1,),
        (2,),
        (3,),
        (6,),
    ]


def test_a_covering_of_almost_only_invalid_values_is_refused(convfuzz):
    space = "op=fwd c=1 k=1 in=8x8 filter=1..900x1..900 pad=0..20x0..20 dilation=1..9x1..9"
    assert "too many invalid" in convfuzz("list", space, "--cover", 1, status=2).stderr


def test_check_names_the_cause_of_too_few_valid_cases(convfuzz):
    assert NO_OUTPUT in convfuzz("check", SPARSE, "--target", "host", status=2).stderr


def test_a_sparse_line_does_not_stop_a_sample_that_other_lines_fill(cases):
    assert len(cases("-", "--cases", 10, input=f"{SPARSE}\n{SPACE}\n")) == 10
