"""evomed update"""

from argparse import ArgumentParser, Namespace

import evomed_learn
from evomed import Command
from evomed_learn.commands._fitting import THRESHOLD_OPTIONS, add_threshold_arguments
from evomed_learn.commands._output import check_output
from evomed_learn.commands._reading import add_file_arguments
from evomed_learn.commands._training_table import read_training_table
from evomed_learn.notices import notify, numbering_rows


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL.json", help="a saved formula or point score")
    add("data", metavar="DATA", help="the new site's patients, with their outcomes")
    add("--target", metavar="COL", help="the column that the model predicts")
    add("--time", metavar="COL", help="the follow-up time, if it has another name than in training")
    add("--group", metavar="COL", help="the patient's id, where a patient has several rows")
    add(
        "--what",
        choices=("intercept", "slope", "coefficients"),
        default="intercept",
        help="what to fit again, each with those before it; default: intercept, or the baseline",
    )
    add_threshold_arguments(parser, "as the model's was set")
    add("--horizon", type=float, metavar="T", help="give the risk by this time from now on")
    add("--positive", metavar="LABEL", help="the status that is the event, if that has changed")
    add("--seed", type=int, default=0, metavar="N", help="for the folds; default: %(default)s")
    add_file_arguments(parser)
    add("-o", "--output", required=True, metavar="NEW.json", help="where to save")
    # The saved model has settled these.
    parser.set_defaults(regression=False, texture=[], drop=[], keep=[], categorical=[], missing=[])


def run(arguments: Namespace) -> None:
    from evomed_learn.methods.saving import split_model

    check_output(arguments.output, arguments.model, arguments.data)
    saved = evomed_learn.load(arguments.model)
    table, labels, groups = read_training_table(arguments, saved)
    texture, estimator = split_model(saved)
    with numbering_rows(table.index):
        updated = evomed_learn.update(
            estimator,
            table,
            labels,
            arguments.what,
            groups=groups,
            horizon=arguments.horizon,
            pos_label=arguments.positive,
            random_state=arguments.seed,
            **{name: getattr(arguments, name) for name in THRESHOLD_OPTIONS},
        )
    evomed_learn.save(type(saved).of(texture, updated) if texture else updated, arguments.output)
    notify(f"wrote {arguments.output}")
    print(updated.describe(), "Calibration on held-out rows:", sep="\n\n")
    print(updated.update_results_.to_string(float_format="{:#.3g}".format))


command = Command("adjust a model to the patients of another site", add_arguments, run)
