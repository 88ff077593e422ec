"""Fits narrowing and the decider on mentions whose right entity is known. Needs torch."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy, softplus

from pivotlink.alignment.runtime import on_all_cores
from pivotlink.alignment.spelling.export import export_network
from pivotlink.retriever.default.deciding import DECIDING, MATCHING
from pivotlink.retriever.default.evidence import PADDING, Evidence, evidence_of, stacked
from pivotlink.retriever.default.gathering import USUAL, gather
from pivotlink.retriever.default.narrowing import COLUMNS, NARROWING, describe, finalists
from pivotlink.retriever.default.reading import MentionReader, ReadMention
from pivotlink.retriever.default.scope import MOST_COMPARED, Scopes
from pivotlink.retriever.default.units import Kind
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.results import Request
from pivotlink.textio.progress import progress
from training.courses import Course
from training.decider_networks import Deciding, Matching, Narrowing
from training.step import SEED, Job

_BATCH = 96
_PIVOT_LOSS = 0.05
_NO_PROMINENCE, _NO_ALIASES = 0.15, 0.2
# The train titles favour popular entities, so some lose their popularity and their vector.
_OBSCURE = 0.07
_AXES = {
    "pairs": ["units", "words"],
    "units": ["units"],
    "unit_terms": ["units"],
    "cover": ["units", "slots"],
    "words": ["words"],
    "word_terms": ["words"],
    "layout": ["names", "longest"],
    "zones": ["names", "longest"],
}


class Field(NamedTuple):
    """A mention's gathered names."""

    index: Index
    read: ReadMention
    names: np.ndarray
    table: np.ndarray
    right: np.ndarray


class Lesson(NamedTuple):
    evidence: Evidence
    right: np.ndarray  # for each finalist; none is, if the answer is none


def gathered(course: Course) -> list[Field]:
    index, catalogue = course.index, course.index.catalogue
    reader, scopes = MentionReader(index, course.lexicons, None), Scopes(index)
    numbers = catalogue.find_entities([gold for _, gold in course.labelled])
    most, scope = float(catalogue.prominence.max()), scopes.of((), course.among)

    def work(start: int) -> list[Field]:
        rng, asked = np.random.default_rng([SEED, start]), []
        for text, gold in course.labelled[start : start + 64]:
            if (mention := reader.analyse(text)).units:
                entity = numbers.get(gold, -1)
                without = entity if rng.random() < course.hidden else -1
                asked.append((Request(text, None, False, without, course.among), mention, entity))
        if not asked:
            return []
        requests, mentions, golds = zip(*asked, strict=True)
        fields = []
        for found, gold in zip(
            gather(index, reader.read(requests, mentions), scope, USUAL), golds, strict=True
        ):
            table, right = (
                describe(catalogue, most, found),
                catalogue.name_entities[found.names] == gold,
            )
            if rng.random() < _NO_PROMINENCE:
                _hide(table, slice(None), "prominence", "most prominence")
            if rng.random() < _NO_ALIASES:
                _hide(table, slice(None), "aliases")
            if rng.random() < _OBSCURE and found.scope_size > 20 * MOST_COMPARED:
                _hide(table, right, "prominence", "aliases", "meaning", "encoded")
                table[:, COLUMNS.index("best meaning")] = table[:, 0].max(initial=0)
            if len(table):
                fields.append(
                    Field(index, found.read, found.names, table.astype(np.float16), right)
                )
        return fields

    with threadpool_limits(1):
        parts = on_all_cores(work, range(0, len(course.labelled), 64))
    return [field for part in parts for field in part]


def fit_narrowing(fields: Sequence[Field], passes: int) -> Narrowing:
    network, found = Narrowing(), [field for field in fields if field.right.any()]

    def loss(batch: list[Field]) -> Tensor:
        tables = _padded([field.table for field in batch]).float()
        logits = network(tables) - 1e4 * ~_padded([field.names >= 0 for field in batch])
        right = _padded([field.right for field in batch])
        # About how many are ahead of the right name. Which of the first few leads hardly matters.
        ahead = softplus(logits - (logits - 1e4 * ~right).amax(dim=1, keepdim=True)) * ~right
        return (ahead.sum(dim=1) / 20).log1p().mean()

    _fit([network], sorted(found, key=lambda field: len(field.names)), loss, passes, "narrowing")
    return network


def lesson_of(field: Field, narrowing: Narrowing) -> Lesson:
    table = field.table.astype(np.float32)
    with torch.no_grad():
        scores = narrowing(torch.from_numpy(table)).numpy()
    kept = finalists(
        field.index.catalogue.name_entities[field.names],
        scores,
        len(field.index.catalogue.name_entities),
    )
    evidence, _ = evidence_of(field.index, field.read, field.names[kept], table[kept])
    small = (part.astype(np.float16 if part.dtype.kind == "f" else np.int16) for part in evidence)
    return Lesson(Evidence(*small), field.right[kept])


def fit_decider(lessons: Sequence[Lesson], passes: int) -> tuple[Matching, Deciding]:
    matching, deciding = networks = Matching(), Deciding()

    def loss(batch: list[Lesson]) -> Tensor:
        evidence = Evidence(*map(torch.from_numpy, stacked([lesson.evidence for lesson in batch])))
        matches, pivots = matching(*evidence[:-1])
        logits = deciding(matches, evidence.names, (evidence.zones[:, :, 0] < PADDING).float())
        right = _padded([lesson.right for lesson in batch])
        return _choice_loss(logits, right) + _PIVOT_LOSS * _pivot_loss(evidence, pivots, right)

    def size(lesson: Lesson) -> tuple[int, ...]:
        return len(lesson.right) // 16, len(lesson.evidence.units), len(lesson.evidence.words) // 12

    shuffled = [lessons[row] for row in np.random.default_rng(SEED).permutation(len(lessons))]
    _fit(networks, sorted(shuffled, key=size), loss, passes, "the decider")
    return networks


def _choice_loss(logits: Tensor, right: Tensor) -> Tensor:
    best = (logits - 1e4 * ~right).amax(dim=1)
    # An entity counts once, by its best name.
    rivals = (logits - 1e4 * right).logsumexp(dim=1)
    answer = torch.where(right.any(dim=1), best, 0)
    return (torch.stack([best, rivals, torch.zeros_like(best)]).logsumexp(dim=0) - answer).mean()


def _pivot_loss(evidence: Evidence, pivots: Tensor, right: Tensor) -> Tensor:
    """Make a pivot's weight the chance that its word is in the right name, so it can be shown."""
    is_piece = evidence.units[:, :, : Kind.STEM + 1].sum(dim=2, keepdim=True)
    best = (pivots * is_piece).amax(dim=1).clamp(1e-4, 1 - 1e-4)

    def words_of(cells: Tensor) -> Tensor:
        counts = torch.zeros_like(best).scatter_add(
            1, evidence.layout.flatten(1), cells.flatten(1).float()
        )
        return counts.clamp(max=1)

    real = (evidence.zones < PADDING) & right.any(dim=1)[:, None, None]
    wanted = words_of(real & right[:, :, None])
    return binary_cross_entropy(best, wanted, words_of(real), reduction="sum") / len(best)


def save(
    job: Job, narrowing: Narrowing, matching: Matching, deciding: Deciding, example: Lesson
) -> None:
    *inputs, names = map(torch.from_numpy, stacked([example.evidence] * 2))
    table = {"names": (names[0, :, : len(COLUMNS)], ["names"])}
    export_network(narrowing, table, ["scores"], {}, job.output(NARROWING))
    named = {
        name: (one, ["mentions", *_AXES[name]]) for name, one in zip(_AXES, inputs, strict=True)
    }
    export_network(matching, named, ["matches", "pivots"], {}, job.output(MATCHING))
    parts = {
        "matches": matching(*inputs)[0].detach(),
        "names": names,
        "present": names[:, :, 0] * 0 + 1,
    }
    named = {name: (one, ["mentions", "names"]) for name, one in parts.items()}
    export_network(deciding, named, ["logits"], {}, job.output(DECIDING))


def _fit(
    networks: Iterable[nn.Module],
    rows: Sequence,
    loss: Callable[[list], Tensor],
    passes: int,
    name: str,
) -> None:
    """`rows` are in order of size, so that a batch of neighbours needs little padding."""
    rng, model = np.random.default_rng(SEED), nn.ModuleList(networks)
    starts = np.arange(0, len(rows), _BATCH)
    steps = passes * len(starts)
    optimiser = torch.optim.AdamW(model.parameters(), 0.006, weight_decay=0.03, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1 - step / steps, (step + 1) / min(50, steps / 4))
    )
    with progress(f"Fitting {name}", steps, "batches") as bar:
        for start in np.concatenate([rng.permutation(starts) for _ in range(passes)]):
            optimiser.zero_grad()
            loss(list(rows[start : start + _BATCH])).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimiser.step()
            schedule.step()
            bar.update()
    model.eval()


def _padded(arrays: Sequence[np.ndarray]) -> Tensor:
    return nn.utils.rnn.pad_sequence(list(map(torch.from_numpy, arrays)), batch_first=True)


def _hide(table: np.ndarray, rows: np.ndarray | slice, *columns: str) -> None:
    for column in columns:
        table[rows, COLUMNS.index(column)] = 0
