"""The shape that docs/architecture.md describes. `make lint` checks the direction of imports."""

import ast
import re

import pytest

from tests.support import ROOT

PACKAGES = ("ensemble", "qa_models", "search", "spansearch")
FOLDERS = sorted(path.parent for name in PACKAGES for path in (ROOT / name).rglob("__init__.py"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: str(folder.relative_to(ROOT)))
def test_a_folder_has_few_modules_and_each_says_what_it_is(folder):
    modules = list(folder.glob("*.py"))
    assert len(modules) - 1 <= 6
    assert all(ast.get_docstring(ast.parse(module.read_bytes())) for module in modules)


def test_the_architecture_page_names_every_folder_and_no_file_that_is_gone():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    assert all(f"{folder.name}/" in page for folder in FOLDERS)
    named = re.findall(rf"`((?:{'|'.join(PACKAGES)})/[\w/.]*)`", page)
    assert len(named) > 10
    assert [name for name in named if not (ROOT / name).exists()] == []
