import json
import math
from pathlib import Path

import numpy as np
import pytest

import evomed_plugins as ep
from evomed import evolve
from evomed_plugins.cli import main
from evomed_plugins.expressions.expression import compute
from evomed_plugins.recipes.recipe import Recipe
from installed_packages import installed, offering

EXAMPLES = Path(__file__).parents[3] / "examples/recipes"
ONEMAX = (EXAMPLES / "onemax.toml").read_text()
FORMULA = (EXAMPLES / "formula.toml").read_text()


@pytest.fixture
def run(capsys):
    def run(*arguments):
        assert main(["run", *map(str, arguments)]) == 0
        return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)

    return run


@pytest.fixture
def recipe(tmp_path):
    for table in EXAMPLES.glob("*.csv"):
        (tmp_path / table.name).write_bytes(table.read_bytes())
    return tmp_path / "recipe.toml"


def rows(name):
    return np.loadtxt(EXAMPLES / name, delimiter=",", skiprows=1)


def test_a_recipe_equals_the_same_plugins_in_python(run):
    fitness = ep.BatchFitness(lambda genes: genes.sum(axis=1), maximise=True)
    breeding = ep.BitStrings(100), ep.Tournament(3), ep.PointCrossover(), ep.BitFlip()
    expected = evolve([*breeding, ep.ElitistReplacement(), fitness, ep.Target(100)], seed=0)
    found = run(EXAMPLES / "onemax.toml")
    assert (found["best"], found["stop_reason"]) == ([1] * 100, "target")
    assert found["logbook"] == list(expected.logbook)


def test_the_tour_has_the_length_that_is_reported(run):
    found, cities = run(EXAMPLES / "tsp.toml"), rows("cities.csv")
    tour = found["best"]
    assert sorted(tour) == list(range(30))
    length = sum(math.dist(cities[tour[n - 1]], cities[tour[n]]) for n in range(30))
    assert found["best_fitness"] == pytest.approx(length)
    assert length < found["logbook"][0]["best"] / 2


def test_the_formula_is_in_the_columns_names_and_fits_the_validation_rows(run):
    found = run(EXAMPLES / "formula.toml")
    formula = ep.parse_formula(found["best"], ["height", "weight", "age"])
    held = rows("body_surface_validation.csv")
    error = np.mean((compute(formula, held[:, :3]) - held[:, 3]) ** 2)
    assert found["logbook"][-1]["validation"] == pytest.approx(error)
    assert error < held[:, 3].var() / 10


def test_several_objectives_give_a_front(run):
    front = run(EXAMPLES / "zdt1.toml")["front"]
    assert len(front) > 20
    for point in front:
        first, second = point["fitness"]
        assert first == point["individual"][0]
        assert 0 <= second - (1 - math.sqrt(first)) + 1e-12 < 0.3


def test_the_same_command_resumes(run, recipe, capsys):
    journal = recipe.with_name("journal")
    recipe.write_text(ONEMAX.replace("max_generations = 200", "max_generations = 5"))
    assert run(recipe, "--checkpoint", journal)["n_generations"] == 5
    recipe.write_text(ONEMAX)
    assert run(recipe, "--checkpoint", journal) == run(recipe)
    recipe.write_text(ONEMAX.replace("size = 3", "size = 4"))
    assert main(["run", str(recipe), "--checkpoint", str(journal)]) == 2
    assert "Tournament.size was 3 and is now 4" in capsys.readouterr().err


def test_data_as_a_spreadsheet_saves_it(recipe):
    recipe.write_text("\ufeff" + FORMULA.replace("[data]", '[data]\ndrop = ["ID"]'), newline="\r\n")
    recipe.with_name("body_surface.csv").write_text(
        "Study\n\nid;a;b;Surface\np1;1,5;2;3\n;;;\np2;4;5;6\n"
    )
    recipe.with_name("body_surface_validation.csv").write_text("surface,B,a\n9,8,7\n")
    read = Recipe.read(recipe)
    training, validation = read.plugins[-2], read.plugins[-1].fitness
    assert read.names == ["a", "b"]
    assert (training.X.tolist(), training.y.tolist()) == ([[1.5, 2], [4, 5]], [3, 6])
    assert (validation.X.tolist(), validation.y.tolist()) == ([[7, 8]], [9])


def test_an_installed_function_can_be_passed_and_infinity_is_null(run, recipe, tmp_path):
    source = offering("{'hopeless': lambda genes: [-float('inf')] * len(genes)}")
    fitness = '{ name = "batch-fitness", function = { ref = "hopeless" } }'
    recipe.write_text(ONEMAX.replace('"one-max"', fitness).replace("= 200", "= 1"))
    with installed(tmp_path, {"gloomy": source}):
        assert run(recipe)["best_fitness"] is None


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (ONEMAX, '"bit-flip"', '"bitflip"', "did you mean 'bit-flip'?"),
        (ONEMAX, '"bit-flip"', '"os:getcwd"', "no installed plugin is called 'os:getcwd'"),
        (ONEMAX, '"bit-flip"', '"inversion"', "Inversion works on permutation genes"),
        (ONEMAX, '"bit-flip"', "{ rate = 1 }", "plugin 4 needs a name"),
        (ONEMAX, '"one-max",', "", "no plugin owns 'evaluate'"),
        (ONEMAX, "size = 3", "sise = 3", "in tournament: there is no parameter 'sise'; did you m"),
        (ONEMAX, "size = 3", 'size = "3"', "size must be a whole number"),
        (ONEMAX, "size = 3", "size = " + "[" * 30 + "]" * 30, "nested 20 deep"),
        (ONEMAX, "size = 3", "size = " + "[" * 9999 + "]" * 9999, "recipe.toml: "),
        (ONEMAX, ", length = 100", "", "the parameter 'length' is missing"),
        (ONEMAX, "max_generations", "generations", "did you mean 'max_generations'?"),
        (ONEMAX, "seed = 0", "seed =", "line 4"),
        (ONEMAX, '"one-max"', '"one-max", { name = "progress", always = "no" }', "true or false"),
        (ONEMAX, '"bit-flip"', '{ name = "deap-mutation", function = "mutFlipBit" }', "indpb"),
        (FORMULA, '"roulette"', '"rulette"', "in gender-specific: no installed plugin is called"),
        (FORMULA, '"sqrt"]', '"sqr"]', "did you mean 'sqrt'?"),
        (FORMULA, "rate = 0.25", "max_time = 1", "max_time is a setting of the run"),
        (FORMULA, '= "surface"', '= "surfce"', "no column 'surfce'; did you mean 'surface'?"),
        (FORMULA, "body_surface.csv", "absent.csv", "absent.csv"),
        (FORMULA, "body_surface.csv", "text.csv", "'tall' in column 'height', data row 2"),
        (
            FORMULA,
            "body_surface.csv",
            "blank.csv",
            "a missing value in column 'surface', data row 1",
        ),
        (FORMULA, "body_surface_validation.csv", "cities.csv", "no column 'surface'"),
    ],
    ids=lambda value: value[:20],
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_mistake_is_named_in_one_line(recipe, capsys, text, old, new, message):
    recipe.with_name("text.csv").write_text("height,surface\n1,2\ntall,3\n")
    recipe.with_name("blank.csv").write_text("height,surface\n1,\n2,3\n")
    recipe.write_text(text.replace(old, new))
    assert main(["run", str(recipe)]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert message in err


SPHERE = '{ name = "deap-benchmark", function = "sphere" }'
REALS = '{ name = "real-vectors", low = -inf, high = inf, length = 3, initial = [1, 2] }, ' + SPHERE
BOUNDED = '"simulated-binary-crossover", "polynomial-mutation"'
FORMULAS = """{ name = "trees", primitives = { name = "primitive-set", n_inputs = 1 } },
    "tree-mutation", "lexicase", "elitist-replacement", { name = "down-sampled", share = 0.5,
    fitness = { name = "scaled-squared-error", X = [[1], [2], [3], [4]], y = [1, 4, 9, 16] } }"""


@pytest.mark.parametrize(
    ("plugins", "entry"),
    [
        (f'{REALS}, "cmaes", "statistics"', "std"),
        (f'{REALS}, "differential-evolution", "hall-of-fame"', "best"),
        (f'{REALS}, {BOUNDED}, {{ name = "map-elites", features = [0], high = 2 }}', "cells"),
        (
            f"""{{ name = "integers", low = -9, high = 9, length = 9 }}, {SPHERE}, {BOUNDED},
            {{ name = "plus-replacement", offspring = 50 }}""",
            "best",
        ),
        (
            f"""{{ name = "mixed", variables = {{ a = {{ real = [1, 9], log = true }} }} }},
            {BOUNDED}, "nsga3", {{ name = "batch-fitness", function = {{ ref = "both" }} }},
            {{ name = "hypervolume", reference = [9, 9] }},
            {{ name = "callback", function = {{ ref = "look" }} }}""",
            "hypervolume",
        ),
        ('{ name = "from-toolbox", toolbox = { ref = "box" }, mutpb = 0.5 }', "best"),
        (FORMULAS.replace("\n", " "), "mean_size"),
    ],
)
def test_each_kind_of_algorithm_runs_from_a_recipe(run, recipe, tmp_path, plugins, entry):
    source = offering(
        "{'both': lambda x: [[a, 1 / a] for a in x['a']], 'look': lambda run, _: None, "
        "'box': __import__('toolboxes').sequence(list)[0]}"
    )
    recipe.write_text(f"max_generations = 5\nseed = 0\nplugins = [{plugins}]")
    with installed(tmp_path, {"helpers": source}):
        first, *_, last = run(recipe)["logbook"]
    assert entry in last
    assert last["median"] != first["median"]
