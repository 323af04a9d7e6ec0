"""Each link of the manual leads to a file, and one that names a function, class or constant leads to its module."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
LINK = re.compile(r"\[([^\]]*)\]\((?!https?:)([^)#]+)[^)]*\)")


def defined_in(module):
    nodes = list(ast.walk(ast.parse(module.read_text("utf-8"))))
    assigned = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    definitions = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    return definitions | {name for name in assigned if name.isupper()}


def broken_links(text, folder):
    for label, target in LINK.findall(text):
        file, name = folder / target, re.fullmatch(r"`(?:\w+\.)?(\w+)`", label)
        if not file.exists() or (name and file.suffix == ".py" and name[1] not in defined_in(file) | {"py"}):
            yield label


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    assert list(broken_links(page.read_text("utf-8"), page.parent)) == []


def test_a_function_that_is_gone_is_noticed():
    text = "[`harvey`](physics/background.py), [`gone`](physics/background.py) and [a page](gone.md)"
    assert list(broken_links(text, ROOT / "pbpca")) == ["`gone`", "a page"]
