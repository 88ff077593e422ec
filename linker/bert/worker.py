"""The other end of a `ClassifierProcess`. It answers until its standard input ends."""

from typing import Any

import transformers

from pivotlink.linker.bert.model import PairClassifier, saved_classifier, untrained_classifier
from pivotlink.linker.bert.training import fit
from pivotlink.textio.processes import answer_parent

OPENERS: dict[str, Any] = {"open": saved_classifier, "start": untrained_classifier}
STEPS: dict[str, Any] = {"fit": fit, "predict": PairClassifier.predict, "save": PairClassifier.save}


def main() -> None:
    transformers.logging.set_verbosity_error()  # it warns that a new output layer is untrained
    transformers.logging.disable_progress_bar()
    classifier = None

    def answer(step: str, *arguments: Any, **options: Any) -> Any:
        nonlocal classifier
        if step in STEPS:
            return STEPS[step](classifier, *arguments, **options)
        classifier = OPENERS[step](*arguments)
        return None

    answer_parent(answer)


if __name__ == "__main__":
    main()
