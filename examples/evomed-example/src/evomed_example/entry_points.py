"""The entry point. Every `evomed` command imports it, so it only points at the rest."""

from evomed import hookimpl


@hookimpl
def evomed_components() -> dict[str, str]:
    return {
        "linear-ranking": "evomed_example.selection:LinearRanking",
        "huber-loss": "evomed_example.fitness:HuberLoss",
        "softplus": "evomed_example.primitives:softplus",
    }


@hookimpl
def evomed_methods() -> dict[str, str]:
    return {"stump": "evomed_example.stump:StumpClassifier"}


@hookimpl
def evomed_exporters() -> dict[str, str]:
    return {"columns": "evomed_example.formats:columns_as_json"}


@hookimpl
def evomed_readers() -> dict[str, str]:
    return {".jsonl": "evomed_example.formats:read_json_lines"}
