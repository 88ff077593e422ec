"""The other end of a `ClassifierProcess`. It answers until its standard input ends."""

import os
import pickle
import signal
import sys
from typing import Any

import transformers

from pivotlink.linker.bert.model import PairClassifier, saved_classifier, untrained_classifier
from pivotlink.linker.bert.training import fit
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.progress import log

OPENERS: dict[str, Any] = {"open": saved_classifier, "start": untrained_classifier}
STEPS: dict[str, Any] = {"fit": fit, "predict": PairClassifier.predict, "save": PairClassifier.save}


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C stops
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not be taken for an answer
    transformers.logging.set_verbosity_error()  # it warns that a new output layer is untrained
    transformers.logging.disable_progress_bar()
    classifier = None
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        step, arguments, options, level = pickle.load(sys.stdin.buffer)
        log.setLevel(level)
        result = refusal = None
        try:
            if step in OPENERS:
                classifier = OPENERS[step](*arguments)
            else:
                result = STEPS[step](classifier, *arguments, **options)
        except PivotlinkError as error:
            refusal = str(error)
        pickle.dump((result, refusal), answers)
        answers.flush()


if __name__ == "__main__":
    main()
