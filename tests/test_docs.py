import os
import re
import shutil
import subprocess
import sys

import pytest
import typer

from ridgecli.cli.app import build_app
from tests.helpers import ENVIRONMENT, ROOT, SAMPLES

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, languages):
    return re.findall(rf"(?ms)^```(?:{languages})\n(.*?)^```", page.read_text(encoding="utf-8"))


@pytest.fixture
def clone(tmp_path):
    shutil.copytree(SAMPLES, tmp_path / "sample_data")
    return tmp_path


@pytest.mark.skipif(not shutil.which("bash"), reason="the examples are for a shell")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh|console")], ids=lambda page: page.name)
def test_shell_examples_run_and_print_what_is_shown(page, clone):
    preamble = f'set -eo pipefail; ridgecli() {{ "{sys.executable}" -m ridgecli "$@"; }}\n'
    preamble += "" if shutil.which("jq") else "jq() { cat; }\n"
    for block in blocks(page, "sh|console"):
        # The set-up commands are run by .ci/run.
        if "pip install" not in block:
            script, shown = block[2:].split("\n", 1) if block.startswith("$ ") else (block, None)
            done = subprocess.run(
                ["bash", "-c", preamble + script],
                cwd=clone,
                env=ENVIRONMENT,
                input="",
                capture_output=True,
                encoding="utf-8",
            )
            assert done.returncode == 0, done.stderr
            assert shown in (None, done.stdout)


def test_python_examples_run(clone):
    script = "\n".join(blocks(ROOT / "docs" / "python.md", "python"))
    done = subprocess.run([sys.executable, "-c", script], cwd=clone, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_every_command_and_option_is_documented():
    page, group = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8"), typer.main.get_command(build_app())
    options = {
        name for command in (group, *group.commands.values()) for option in command.params for name in option.opts
    }
    assert {name for name in options if name.startswith("-") and f"`{name}`" not in page} == set()
    assert [name for name in group.commands if f"| `{name} " not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not os.path.exists(page.parent / link)] == []
