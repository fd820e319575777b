"""The manual's examples run, its links resolve, and its generated parts are current."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from detutor.lecture import guide

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text(encoding="utf-8") for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
}


def find_code_blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


@pytest.mark.parametrize(
    "path", [p for p in PAGES if find_code_blocks(PAGES[p], "python")], ids=lambda p: p.name
)
def test_python_examples_run(path, tmp_path):
    script = "\n".join(find_code_blocks(PAGES[path], "python"))
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    "line", find_code_blocks(PAGES[ROOT / "docs/cli.md"], "sh")[0].splitlines()
)
def test_command_examples_run(line, tmp_path, cli, monkeypatch):
    rows = (f"{'ab'[k % 2]},{k % 3},{k % 2 + k / 50}\n" for k in range(20))
    (tmp_path / "flowers.csv").write_text("species,plot,size\n" + "".join(rows))
    monkeypatch.chdir(tmp_path)
    program, *arguments = shlex.split(line)
    result = cli(*arguments)
    assert (program, result.returncode) == ("detutor", 0), result.stderr


def test_links_between_pages_resolve():
    for path, text in PAGES.items():
        prose = re.sub(r"`[^`\n]+`", "", text)
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = (path.parent / file).resolve() if file else path
            assert target.is_file(), f"{path.name}: {file}"
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.M)
            assert not anchor or anchor in [
                re.sub("[`,']", "", h).lower().replace(" ", "-") for h in headings
            ]


def test_teaching_guide_matches_the_lecture_file():
    text = PAGES[ROOT / "docs/teaching.md"]
    assert guide.update_guide(text) == text
    assert text.count(guide.TOUR_URL) > 10


def test_api_reference_matches_the_docstrings():
    generate_reference = runpy.run_path(ROOT / "docs/generate_api.py")["generate_reference"]
    assert generate_reference() == PAGES[ROOT / "docs/api.md"], "run python docs/generate_api.py"
