"""What the decider learns from: titles and mentions, in the knowledge base and parts of it."""

import random
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from pivotlink.alignment.lexicon.lexicon import Lexicon
from pivotlink.alignment.spelling.word_links import english_title
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.results import Selection
from pivotlink.textio.files import read_json_lines
from pivotlink.textio.tokens import capitalised
from training.catalogues import (
    lookalikes,
    nearest_labels,
    sibling_catalogues,
    small_index,
    write_rows,
    write_subset,
)
from training.documents import (
    PRODUCTS,
    indiclink_documents,
    mintaka_documents,
    own_documents,
    product_documents,
)
from training.made_mentions import (
    Labelled,
    abbreviated_labels,
    branded,
    is_phrase,
    linked_mentions,
    numbered_labels,
    reworded_labels,
)
from training.splits import qald_entities, train_titles
from training.step import SEED

# Popularity does not count these Wikipedias, so their titles are not popular by construction.
UNCOUNTED = ["te", "hi", "bn", "ta", "tl", "mr", "ur"]
WITH_LEXICON = ["de", "it", "ru", "hi", "ta", "zh"]

# The sizes of the smaller catalogues, and how many mentions each gets.
SMALL = [(30_000, 3600), (4000, 1400), (1500, 700), (1000, 500)]
SMALL += [(size, size // 2 + 20) for size in [400, 300, 250, 200, 150, 100, *range(3, 60, 4)]]

SIBLINGS = [1000, 1000, 800, 800, 500, 300, 300, 200, 200, 100, 100, 100, *range(15, 60, 4)]


class Course(NamedTuple):
    """Mentions to ask of a catalogue. The right entity is `hidden` from this share of them."""

    index: Index
    labelled: Labelled
    hidden: float
    lexicons: Sequence[Lexicon] = ()
    among: Selection | None = None


def small_course(
    full: Index,
    labelled: Labelled,
    size: int,
    popularity: bool,
    excluded: set[str],
    rng: random.Random,
) -> Course:
    """A catalogue that lacks a third of the mentions' entities, but has their lookalikes."""
    golds = sorted({gold for _, gold in labelled})
    absent = set(rng.sample(golds, len(golds) // 3))
    ids = [gold for gold in golds if gold not in absent] + lookalikes(
        full, golds[:: 1 if size > 500 else 3]
    )
    spelled_out = abbreviated_labels(full.catalogue, len(labelled) // 25 + 1, rng)
    columns = ["id", "label", "popularity"][: 2 + popularity]
    extra = [(acronym, acronym) for _, acronym in spelled_out]
    index = small_index(write_subset(full.catalogue, ids, size, columns, absent, extra))
    reworded = reworded_labels(index.catalogue, len(labelled) // 6, excluded, rng)
    return Course(index, labelled + spelled_out + reworded, 0.05)


def shop_course(full: Index, phrases: Labelled, rng: random.Random) -> Course:
    """A catalogue of near-duplicates, where only the translated words tell the labels apart."""
    similar = nearest_labels(full, [capitalised(english_title(gold)) for _, gold in phrases], 30)
    rare = full.catalogue.words[300_000:600_000].to_pylist()
    brands = [word.capitalize() for word in rare if word.isascii() and word.isalpha()]
    labels, mentions = branded(
        phrases, [rng.sample(own, 4) for own in similar], rng.sample(brands, len(phrases)), rng
    )
    rows = [("id", "label"), *zip(labels, labels, strict=True)]
    return Course(small_index(write_rows(f"shop-{len(phrases)}", rows)), mentions, 0.1)


def title_courses(data: Path, full: Index) -> list[Course]:
    rng = random.Random(SEED)
    excluded, catalogue = qald_entities(data), full.catalogue
    titles = train_titles(data, held_out=True)
    for pairs in titles.values():
        rng.shuffle(pairs)
    names = [
        pair
        for language, pairs in titles.items()
        for pair in pairs[: 900 if language in UNCOUNTED else 350]
    ]
    documents = own_documents() + indiclink_documents(data) + mintaka_documents(data)
    mentions = rng.sample(linked_mentions(documents, excluded), 2400)
    made = reworded_labels(catalogue, 1200, excluded, rng) + numbered_labels(
        catalogue, 250, excluded, rng
    )
    # Few titles are common nouns, but many of users' mentions are, and in lowercase.
    phrases = [pair for pairs in titles.values() for pair in pairs[350:] if is_phrase(*pair)]
    phrases = [
        (rng.choice([title, title.lower()]), gold) for title, gold in rng.sample(phrases, 3000)
    ]
    found = [Course(full, names + mentions + made + phrases[:1200], 0.12)]
    found += [small_course(full, phrases[1200:1600], 2500, False, excluded, rng)]
    found += [small_course(full, phrases[1600:1700], 350, True, excluded, rng)]
    found += [
        shop_course(full, phrases[a:b], rng) for a, b in pairwise([1700, 1760, 1900, 2300, 3000])
    ]

    others = train_titles(data)
    for language in WITH_LEXICON:
        lexicon = Lexicon(rng.sample(others[language], 10_000))
        found.append(Course(full, titles[language][900:1150], 0.12, [lexicon]))

    unseen = [pair for pairs in titles.values() for pair in pairs[-150:]]
    in_text = linked_mentions(documents, excluded)
    for number, (size, count) in enumerate(SMALL):
        chosen = rng.sample(unseen, count // 2) + rng.sample(in_text, count // 2)
        found.append(small_course(full, chosen, size, number % 2 == 1, excluded, rng))

    every_title = [pair for pairs in titles.values() for pair in pairs]
    siblings = sibling_catalogues(full, every_title + in_text, SIBLINGS, rng)
    found += [Course(index, labelled, 0) for index, labelled in siblings]

    products = small_index(PRODUCTS / "catalogue.tsv")
    rows = [
        (row["mention"], row["gold"])
        for _, row in read_json_lines(PRODUCTS / "mentions.train.jsonl")
    ]
    rows += linked_mentions(product_documents(), excluded)
    rows += [
        (row["text"][m["start"] : m["end"]], "")
        for row in product_documents()
        for m in row["mentions"]
        if not m.get("gold")
    ]
    rows = rows * 2 + reworded_labels(products.catalogue, 150, excluded, rng)
    found.append(Course(products, rows, 0.2))
    return found


def tiny_courses(data: Path, full: Index) -> list[Course]:
    titles = [pair for pairs in train_titles(data).values() for pair in pairs[:3]]
    return [Course(full, titles, 0.2)]
