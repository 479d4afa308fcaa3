"""The docs cover every command and option, and their links lead somewhere."""

import re
from pathlib import Path

import pytest

from cppt_cli.cli.main import COMMANDS, cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_and_option_is_documented(name):
    command, docs = cli.get_command(None, name), "".join(p.read_text("utf-8") for p in PAGES)
    assert "Example" in command.help
    assert f"cppt {name}" in docs
    flags = [max(p.opts, key=len) for p in command.params if p.opts[0].startswith("-")]
    assert [flag for flag in flags if flag not in docs] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
