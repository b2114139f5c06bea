"""`doctor` proves each check, and says so when it cannot."""

import re

STATUSES = "pass wrong nan unwritten overrun imprecise unstable error noplan crash excessive hang"


def test_every_check_is_proved_and_nothing_is_stored(convfuzz):
    output = convfuzz("doctor", "--target", "host", "--devices", "0,1").stdout
    proved = re.findall(r"^  ok .* (\w+)$", output, re.MULTILINE)
    assert set(proved) == set(STATUSES.split())
    assert proved.count("pass") == 14  # three ops, three graphs and the fence, on each device
    assert not re.search(r"^  - ", output, re.MULTILINE)
    assert re.search(r"ok +one stray read, at the fence +overrun", output)
    assert "one wrong element in a million" in output and "MISSED" not in output
    assert output.count("nothing here is about cuDNN") == 2
    assert output.endswith("Every check can fail, and none fails without cause.\n")
    assert not list(convfuzz.folder.iterdir())


def test_without_a_library_nothing_is_claimed(convfuzz):
    result = convfuzz("doctor", "--cudnn", convfuzz.folder, status=None)
    assert result.returncode in (2, 3)
    assert result.stdout == "" and len(result.stderr.splitlines()) == 1
