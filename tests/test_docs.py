"""Runs each page's `sh` and `python` examples in order, against a real server.

A `json` block shows part of what the example before it prints, and a `text` block some of its
lines, where "..." stands for the rest of a line. `console` blocks are not run.
The pages share the server, as they do for a reader, so each needs names of its own.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import Server, clean_environment

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("docs"), job_idle_seconds=3600) as running:
        yield running


def has_examples(page):
    return any(language in RUNNERS for language, _ in BLOCK.findall(page.read_text()))


def printed_values(text):
    decoder, rest, values = json.JSONDecoder(), text.strip(), []
    while rest[:1] in ("{", "["):
        value, end = decoder.raw_decode(rest)
        values.append(value)
        rest = rest[end:].lstrip()
    return values


def assert_shows(shown, printed):
    """The page may leave out keys, and rounds numbers to the digits that it shows."""
    if isinstance(shown, dict):
        for key, value in shown.items():
            assert_shows(value, printed[key])
    elif isinstance(shown, list):
        for value, other in zip(shown, printed, strict=True):
            assert_shows(value, other)
    elif isinstance(shown, float):
        digits = len(f"{shown:.17g}" if "e" in repr(shown) else repr(shown).partition(".")[2])
        assert printed == pytest.approx(shown, abs=max(10.0**-digits, 1e-12))
    else:
        assert printed == shown


def assert_has_line(shown, output):
    """Figures may differ by a twentieth, since boosting rounds differently on other processors."""
    if shown in output:
        return
    found = re.search(f"({NUMBER})".join(map(re.escape, re.split(NUMBER, shown))), output)
    assert found, f"{shown!r} is not in:\n{output}"
    for ours, theirs in zip(re.findall(NUMBER, shown), found.groups(), strict=True):
        assert float(theirs.replace(",", "")) == pytest.approx(
            float(ours.replace(",", "")), rel=0.05
        )


@pytest.mark.skipif(not shutil.which("curl"), reason="the examples need curl")
@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_examples_run_and_print_what_is_shown(server, page, tmp_path):
    environment = clean_environment(url=server.url)
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    printed, output = [], None
    for language, text in BLOCK.findall(page.read_text()):
        if language == "json":
            assert_shows(json.loads(text), printed[-1])
        elif language == "text" and output is not None:
            for line in text.splitlines():
                assert_has_line(line.removesuffix("..."), output)
        elif language in RUNNERS:
            code = re.sub(
                r"(localhost|127\.0\.0\.1):8000", server.url.removeprefix("http://"), text
            )
            done = subprocess.run(
                [*RUNNERS[language], code],
                cwd=tmp_path,
                env=environment,
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, f"{text}\n{done.stderr}"
            printed, output = printed_values(done.stdout), done.stdout
            problems = [one for one in printed if isinstance(one, dict) and "detail" in one]
            assert not problems, text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
