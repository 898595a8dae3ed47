"""The code of the pages for plugin authors runs. A block that begins with a name is that file."""

import re
import runpy
import shlex
import shutil
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path

import pytest

from evomed.hookspecs import CatalogueHooks, LoopHooks
from evomed_learn.hookspecs import LearnHooks
from evomed_plugins.cli import main
from installed_packages import installed

ROOT = Path(__file__).parents[2]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)


def shell(line, folder, stack):
    match shlex.split(line):
        case ["evomed", *arguments]:
            assert main(arguments) == 0
        case ["python", "-m", "pytest"]:
            (file,) = folder.glob("test_*.py")
            (test,) = (f for name, f in runpy.run_path(file).items() if name.startswith("test_"))
            test()
        case ["pip", "install", *_]:
            project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
            (module,) = project["entry-points"]["evomed"].values()
            source = (folder / f"{module}.py").read_text()
            stack.enter_context(installed(folder, {project["name"]: source}))
        case _:
            pytest.fail(f"cannot run {line}")


@pytest.mark.parametrize(
    "page", ["writing-a-plugin.md", "hooks.md", "recipes.md", "checkpoints.md"]
)
def test_the_page_runs(page, tmp_path, monkeypatch):
    for table in (ROOT / "examples/recipes").glob("*.csv"):
        shutil.copy(table, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    namespace = {"__name__": "__main__"}
    with ExitStack() as stack:
        for language, code in blocks(page):
            if named := re.match(r"# (\S+)\n", code):
                Path(named[1]).write_text(code)
            elif language == "python":
                exec(compile(code, page, "exec"), namespace)  # noqa: S102
            elif language != "text":
                for line in code.splitlines():
                    shell(line, tmp_path, stack)
    assert "result" in namespace or "resumed" in namespace


def test_every_hook_has_an_example_and_its_arguments_listed():
    page = (ROOT / "docs/hooks.md").read_text()
    for name, hook in (vars(LoopHooks) | vars(CatalogueHooks) | vars(LearnHooks)).items():
        if name.startswith("evomed_"):
            assert f"def {name}(" in page
            if arguments := hook.__code__.co_varnames[1 : hook.__code__.co_argcount]:
                assert f"| `{name}` | {', '.join(f'`{each}`' for each in arguments)} |" in page
