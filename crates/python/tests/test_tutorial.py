"""The tutorial's code runs, and prints what the page says that it prints."""

from pathlib import Path

import pytest
from common import run_manual


@pytest.mark.parametrize("page", ["guides/tutorial.md", "guides/tables.md"])
def test_the_tutorial_prints_what_it_shows(page, tmp_path, monkeypatch, capsys):
    """If the first draws change, `docs/layouts.svg` must be redrawn to match the page."""
    text = (Path(__file__).parents[3] / "docs" / page).read_text()
    shown = [part.split("```")[0] for part in text.split("```text\n")[1:]]
    monkeypatch.chdir(tmp_path)
    run_manual(page)
    assert capsys.readouterr().out == "".join(shown)
