"""The entry point. Every `evomed` command imports it, so it only points at the rest."""

from evomed import hookimpl


@hookimpl
def evomed_components() -> dict[str, str]:
    return {
        "linear-ranking": "evomed_example.selection:LinearRanking",
        "huber-loss": "evomed_example.fitness:HuberLoss",
        "softplus": "evomed_example.primitives:softplus",
    }
