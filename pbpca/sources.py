"""Digests of the package's own code, so that caches and stored results notice any change of method or constant."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent
_PROSE = re.compile(r'""".*?"""|(?:^|\s)#[^\n]*', re.DOTALL | re.MULTILINE)
_IMPORT = re.compile(r"from pbpca\.?([\w.]*) import (\([^)]*\)|[^\n]*)")


def source_digest(modules: Iterable[str], within: tuple[str, ...]) -> str:
    """A hash of `modules` and of all that they import from the parts `within`. Comments and layout do not count.

    Modules are named from inside the package, as `stages.identify.stage`.
    """
    seen: set[str] = set()
    waiting = list(modules)
    while waiting:
        if (module := waiting.pop()) not in seen:
            seen.add(module)
            waiting += [name for name in _imports(module) if name.startswith(within)]
    code = (word for module in sorted(seen) for word in _code(module).split())
    return hashlib.sha256("".join(code).encode()).hexdigest()[:16]


@cache
def _code(module: str) -> str:
    """Empty for a name that is not a module."""
    path = PACKAGE.joinpath(*module.split("."))
    files = [file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()]
    return _PROSE.sub("", files[0].read_text("utf-8")) if files else ""


@cache
def _imports(module: str) -> list[str]:
    found = []
    for parent, names in _IMPORT.findall(_code(module)):
        found += [parent, *(f"{parent}.{name}".lstrip(".") for name in re.findall(r"\b[a-z_0-9]+\b", names))]
    return [name for name in found if name and _code(name)]
