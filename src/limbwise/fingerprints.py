"""The code that each stage uses, as a file for DVC to depend on."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from limbwise.atomic import write_json
from limbwise.digests import digest_file
from limbwise.workspace import Workspace

PACKAGE = Path(__file__).resolve().parent
TEMPLATE_NAME = re.compile(r"""["']([\w.-]+\.j2)["']""")


def fingerprint(workspace: Workspace) -> None:
    """The `fingerprint` stage: for each stage, the hash of every file that its task can reach."""
    for task in sorted((PACKAGE / "tasks").glob("*.py")):
        if re.search(rf"^def {task.stem}\(", task.read_text(encoding="utf-8"), re.MULTILINE):
            write_json(workspace.state / "code" / f"{task.stem}.json", code_of(task.stem))


def code_of(stage: str) -> dict[str, str]:
    files = sorted(reachable(Path("tasks", f"{stage}.py")))
    return {path.as_posix(): digest_file(PACKAGE / path).hex() for path in files}


def reachable(start: Path) -> set[Path]:
    """Modules and templates, as paths within the package."""
    found, waiting = {start}, [start]
    while waiting:
        new = _uses(waiting.pop()) - found
        found |= new
        waiting += new
    return found


@cache
def _uses(path: Path) -> frozenset[Path]:
    text = (PACKAGE / path).read_text(encoding="utf-8")
    used = {Path("templates", name) for name in TEMPLATE_NAME.findall(text)}
    if "import_module(" in text:  # `formats` imports its readers and writers by name, when first needed
        used |= {path.with_name(f"{name}.py") for name in re.findall(r'"(\w+)"', text)}
    if path.suffix == ".py":
        used |= {module for module in _imports(ast.parse(text), path) if _counts(path, module)}
    return frozenset(each for each in used if (PACKAGE / each).is_file())


def _counts(importer: Path, imported: Path) -> bool:
    if imported.parts[0] == "params":
        return False  # every section is there, and DVC watches the values themselves
    return not (importer.parts[0] == "motion" and imported.parts[0] == "formats")  # `Motion.save`, a convenience


def _imports(node: ast.AST, path: Path) -> Iterator[Path]:
    """Imports inside functions count; those for type checkers do not."""
    match node:
        case ast.If(test=ast.Name(id="TYPE_CHECKING")):
            return
        case ast.Import(names=names):
            modules = [_module(alias.name.split(".")) for alias in names]
        case ast.ImportFrom(module=module, names=names, level=level):
            base = [*(("limbwise", *path.parts)[:-level] if level else ()), *(module.split(".") if module else ())]
            modules = [_module([*base, alias.name]) or _module(base) for alias in names]
        case _:
            modules = [module for child in ast.iter_child_nodes(node) for module in _imports(child, path)]
    yield from filter(None, modules)


def _module(parts: list[str]) -> Path | None:
    if parts[0] != "limbwise":
        return None
    candidates = [Path(*parts[1:], "__init__.py"), Path(*parts[1:-1], f"{parts[-1]}.py")]
    return next((path for path in candidates if (PACKAGE / path).is_file()), None)
