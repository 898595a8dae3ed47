"""The loop for a fitness that the caller computes: in a laboratory, say, or by another program."""

import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evomed.algorithm import map_here
from evomed.batch import Array, Batch
from evomed.errors import EvomedError
from evomed.hookspecs import hookimpl
from evomed.loop import conclude, steps
from evomed.result import Result
from evomed.run import Run


class AskTell:
    """The run of `evolve`, with no fitness plugin: `ask` gives genes, and `tell` takes their costs.

    The settings are `evolve`'s. With a `Checkpoint` among the plugins, the process may end at any
    point; the same call then goes on with the same question.
    """

    def __init__(self, plugins: Iterable[object], **settings: Any) -> None:
        self._caller = caller = _Caller()
        loop = steps([*plugins, caller], **settings)
        # The thread runs only while this one waits. It lets the loop rest within a hook.
        threading.Thread(target=copy_context().run, args=(caller.serve, loop), daemon=True).start()
        weakref.finalize(self, caller.answers.put, None)
        self._question: Any = caller
        self._pending()

    @property
    def done(self) -> bool:
        """Whether the run has ended."""
        return self._pending() is None

    @property
    def result(self) -> Result:
        """The result as of the last whole epoch."""
        done, run = self.done, self._caller.run
        if not len(run.best):
            raise EvomedError("there is no result before the first population has been told")
        return conclude(run) if done else Result.of(run)

    def ask(self) -> Array:
        """The genes to evaluate, one row an individual. They stay the same until `tell`."""
        if (genes := self._pending()) is None:
            raise EvomedError(f"the run has ended ({self._caller.run.stop_reason}); see its result")
        present = getattr(self._caller.run.algorithm.representation, "present", np.ndarray.copy)
        return present(genes)

    def tell(self, costs: ArrayLike, **columns: ArrayLike) -> None:
        """Give their costs, which are minimised, and any columns such as `violation`."""
        self.ask()
        run = self._caller.run
        told = Batch(**{k: np.array(v, ndmin=1) for k, v in (columns | {"cost": costs}).items()})
        answer = run.algorithm.as_batch(told, self._question, "tell")
        for earlier in [run.best, *run.told[:1]]:
            if len(earlier) and _form(earlier) != _form(answer):
                raise EvomedError("tell needs the same objectives and constraints each time")
        self._question = self._caller
        self._caller.answers.put(answer)
        self._pending()

    def _pending(self) -> Array | None:
        # The caller stands for a question still to come, so that Ctrl-C in this wait loses none.
        if self._question is self._caller:
            self._question = self._caller.questions.get()
        if isinstance(self._question, BaseException):
            raise self._question
        return self._question  # type: ignore[no-any-return]


def _form(batch: Batch) -> tuple[int, bool]:
    return batch.cost.shape[1], "violation" in batch


class _Caller:
    """The fitness, which waits for `tell`. It owns `map` to keep the demes in this process."""

    __name__ = "AskTell"
    run: Run

    def __init__(self) -> None:
        self.questions: SimpleQueue[Array | BaseException | None] = SimpleQueue()
        self.answers: SimpleQueue[Batch | None] = SimpleQueue()

    def serve(self, loop: Iterator[Run]) -> None:
        try:
            deque(loop, maxlen=0)
            self.questions.put(None)
        except BaseException as error:
            self.questions.put(error)

    @hookimpl
    def evomed_start(self, run: Run) -> None:
        self.run = run

    @hookimpl
    def evomed_evaluate(self, genes: Array, seeds: Array) -> Batch:
        # A checkpoint hands back what was told since its last whole epoch.
        run, saved = self.run, self.run.scratch.get("told", [])
        answer: Batch | None
        if saved and np.array_equal(saved[0]["seeds"], seeds):
            answer = saved.pop(0)
        else:
            run.algorithm.hook.evomed_pause(run=run)
            self.questions.put(genes)
            if (answer := self.answers.get()) is None:
                raise SystemExit
        run.told.append(answer.replace(seeds=seeds))
        return answer.only(*(name for name in answer.columns if name != "seeds"))

    @hookimpl
    def evomed_map(self, function: Callable[..., Any], shared: Any, tasks: Sequence[Any]) -> Any:
        return map_here(function, shared, tasks)
