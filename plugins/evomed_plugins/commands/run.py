"""evomed run"""

import traceback
from argparse import ArgumentParser, Namespace

from evomed import Command, EvomedError, Interrupted
from evomed_plugins.commands._workers import add_worker_arguments, on_workers


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", metavar="RECIPE.toml", help="plugins and settings, in TOML")
    parser.add_argument(
        "--checkpoint", metavar="FILE", help="save to this file, and resume from it"
    )
    add_worker_arguments(parser)


def services(arguments: Namespace) -> list[object]:
    """The plugins that the options ask for. One that owns `map` replaces the recipe's."""
    from evomed_plugins import Checkpoint, Progress, ScoopPool

    plugins: list[object] = [Progress()]
    if arguments.checkpoint is not None:
        plugins.append(Checkpoint(arguments.checkpoint))
    if arguments.workers is not None or arguments.hosts is not None:
        plugins.append(ScoopPool())
    return plugins


def run(arguments: Namespace) -> None:
    from evomed_plugins.recipes.recipe import Recipe
    from evomed_plugins.recipes.summary import to_json

    recipe = Recipe.read(arguments.recipe)
    try:
        result = recipe.run(services(arguments))
    except Interrupted as interrupt:
        if interrupt.so_far is not None:
            print(to_json(interrupt.so_far, recipe.names))
        raise
    except EvomedError:
        raise
    except (TypeError, AttributeError, LookupError, MemoryError) as error:
        # Most often a setting that a plugin does not check, so say where it came to light.
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise EvomedError(
            f"{arguments.recipe}: the run failed with {error!r} at {place.filename}:{place.lineno}"
        ) from error
    print(to_json(result, recipe.names))


command = Command(
    "run the algorithm in a recipe, and print the result as JSON", add_arguments, on_workers(run)
)
