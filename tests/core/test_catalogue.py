import math
from pathlib import Path

import pytest

import evomed_plugins as ep
from evomed import EvomedError
from evomed_plugins.cli import main
from installed_packages import installed, offering

ONEMAX = str(Path(__file__).parents[2] / "examples/recipes/onemax.toml")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_library", "no_such_library"),
        ("def (", "SyntaxError"),
        ("raise SystemExit('no licence')", "no licence"),
        ("def evomed_components(): return {}", "no hook marked"),
        (offering("{}", "evomed_component"), "evomed_component"),
        (offering("['a list']"), "AttributeError"),
        (offering("{'half': len}") + offering("1 / 0", "evomed_commands"), "ZeroDivisionError"),
    ],
)
def test_a_broken_package_is_reported_and_breaks_nothing_else(tmp_path, capsys, source, cause):
    packages = {"a-broken": source, "b-sound": offering("{'tanh': 'math:tanh'}")}
    with installed(tmp_path, packages) as found:
        assert found.component("tanh") is math.tanh
        assert main(["run", ONEMAX]) == 0
        assert capsys.readouterr().err == ""
        assert main(["plugins"]) == 0
        out, err = capsys.readouterr()
        assert "b-sound" in out
        assert "a-broken failed to load" in err
        assert cause in err
        with pytest.raises(EvomedError, match=r"called 'half'.*a-broken failed"):
            found.component("half")


def test_a_broken_component_fails_only_when_it_is_used(tmp_path, capsys):
    with installed(tmp_path, {"lazy": offering("{'late': 'absent:Late', 'ok': len}")}) as found:
        assert (found.problems, found.component("ok")) == ([], len)
        assert main(["plugins"]) == 0
        assert "'late' of the package lazy failed to load" in capsys.readouterr().err
        assert main(["plugins", "late"]) == 2


def test_our_names_cannot_be_taken(tmp_path):
    with installed(tmp_path, {"aaa": offering("{'roulette': len, 'sin': abs}")}) as found:
        assert found.component("roulette") is found.component("evomed:roulette") is ep.Roulette
        assert found.component("aaa:roulette") is len
        assert found.component("sin")(2) == math.sin(2)
        assert ["aaa:roulette" in problem for problem in sorted(found.problems)] == [True, False]


def test_a_name_that_two_strangers_claim_must_be_qualified(tmp_path):
    with installed(
        tmp_path, {"one": offering("{'f': len}"), "two": offering("{'f': abs}")}
    ) as found:
        assert (found.component("one:f"), found.component("two:f")) == (len, abs)
        with pytest.raises(EvomedError, match="write one:f or two:f"):
            found.component("f")
        with pytest.raises(EvomedError, match="called 'three:f'"):
            found.component("three:f")


def test_commands_of_other_packages(tmp_path, capsys):
    commands = """{
        'greet': evomed.Command('100% kind', lambda p: p.add_argument('x'), lambda a: print(a.x)),
        'clash': evomed.Command('', lambda p: p.add_argument('-h'), print),
        'gone': 'absent:command',
        'run': 'absent:command',
    }"""
    with installed(tmp_path, {"extra": offering(commands, "evomed_commands")}):
        assert main(["greet", "you"]) == main(["run", ONEMAX]) == 0
        assert capsys.readouterr().out.startswith("you\n{")
        for name in "clash", "gone":
            assert main([name, "file", "--option"]) == 2
            assert f"the command '{name}' is broken" in capsys.readouterr().err
        with pytest.raises(SystemExit):
            main(["--help"])
        assert "100% kind" in capsys.readouterr().out
