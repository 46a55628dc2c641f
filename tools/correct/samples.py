"""The functions of two arguments, over samples and over pairs that are built to be hard."""

from collections.abc import Iterator

import numpy as np

from tools.accuracy import inputs
from tools.accuracy.formats import FLOAT, Array, same_bits
from tools.accuracy.functions import Function
from tools.correct import arrays, layer, libc
from tools.correct.hard_pairs import hard_pairs
from tools.correct.records import Sampled
from tools.correct.truth import truths

_BATCH = 1 << 16
_SAMPLES_PER_HARD_ROUND = 5000


def _batches(name: str, count: int) -> Iterator[list[Array]]:
    function = Function(name, FLOAT)
    yield inputs.edges(function)
    yield hard_pairs(name, 1 + count // _SAMPLES_PER_HARD_ROUND)
    for seed, start in enumerate(range(0, count, _BATCH)):
        yield inputs.samples(function, min(_BATCH, count - start), seed)


def sample(name: str, count: int) -> tuple[Sampled, list[str]]:
    """Returns the record, and the calls that are wrong."""
    runner, faults = layer.runners([name])[name], []
    has_peer = name in libc.TWO_ARGUMENTS
    found = Sampled(layer.digest(name), libc_differs=0 if has_peer else None)
    for arguments in _batches(name, count):
        results = runner(*arguments)
        places = arrays.doubtful(name, FLOAT, arguments, results)
        if found.libc_differs is not None:
            differs = np.flatnonzero(~same_bits(results[0], libc.call(name, *arguments)))
            found.libc_differs += len(differs)
            places = np.union1d(places, differs)
        faults += arrays.faults(name, FLOAT, arguments, results, places)
        for at in places:
            (truth,) = truths(name, FLOAT, [each[at].item() for each in arguments])
            found.ties += truth.distance == 0
        found.count += len(arguments[0])
        found.decided += len(places)
    return found, faults
