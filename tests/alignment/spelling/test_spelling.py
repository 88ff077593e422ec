import random

import numpy as np
import pytest

from pivotlink.alignment.spelling.examples import Example
from pivotlink.alignment.spelling.letters import ALPHABET, spell_out
from pivotlink.alignment.spelling.model import DEFAULT_NETWORK, SpellingModel
from pivotlink.alignment.unit_vectors import unit
from training.spelling_examples import mine_examples


def test_words_are_romanised_letter_by_letter():
    letters = spell_out(["щи", "a"], {"щ": 7})
    assert "".join(ALPHABET[code] for code in letters.codes[:, 0]) == " shchi a "
    assert letters.codes[:, 1].tolist() == [0, 7, 7, 7, 7, 0, 0, 0, 0]
    assert (letters.starts.tolist(), letters.lengths.tolist()) == ([0, 6], [7, 3])


def test_word_pairs_are_mined_whatever_their_order():
    examples = mine_examples([("Петров, Иван (актёр)", "Ivan Petrov")])
    assert Example(("иван",), ("ivan",)) in examples
    assert Example(("петров",), ("petrov",)) in examples


def test_the_shipped_network_reads_scripts_that_it_never_saw():
    english = ["london", "mumbai", "canada", "america", "india", "washington"]
    ethiopic_gujarati_kannada = ["ለንደን", "મુંબઈ", "ಕೆನಡಾ", "አሜሪካ", "ಇಂಡಿಯಾ", "વોશિંગ્ટન"]
    model = SpellingModel()
    close = unit(model.embed(ethiopic_gujarati_kannada)) @ unit(model.embed(english, True)).T
    assert close.argmax(axis=1).tolist() == list(range(6))


def test_what_ships_is_small():
    assert sum(file.stat().st_size for file in DEFAULT_NETWORK.parent.iterdir()) <= 15_000_000


def test_max_margin_worked_by_hand():
    torch = pytest.importorskip("torch")
    from training.spelling_networks import max_margin

    source, english = torch.eye(2), torch.tensor([[0.6, 0.8], [0.8, 0.6]])
    losses = {round(max_margin(source, english, torch.eye(2).bool()).item(), 4) for _ in range(30)}
    # The negative is the other example, 0.8 - 0.6 + 0.5, or the example itself, which is skipped.
    assert losses == {0.7, 0.0}


@pytest.mark.parametrize(
    ("design", "loss"), [("convolution", "contrastive"), ("bilstm", "max-margin")]
)
def test_training_learns_a_cipher(design, loss, tmp_path):
    pytest.importorskip("torch")
    from training.spelling_networks import train_spelling

    rng, cipher = random.Random(0), str.maketrans("abcdefghij", "клмнопрсту")
    words = sorted({"".join(rng.choices("abcdefghij", k=4)) for _ in range(150)})
    rng.shuffle(words)
    examples = [Example((word.translate(cipher),), (word,)) for word in words[10:]]
    train_spelling(examples, design, loss, 200, tmp_path / "cipher.onnx")
    model = SpellingModel(tmp_path / "cipher.onnx")
    new = words[:10]
    close = unit(model.embed([w.translate(cipher) for w in new])) @ unit(model.embed(new, True)).T
    assert np.mean(close.argmax(axis=1) == np.arange(10)) >= 0.7
