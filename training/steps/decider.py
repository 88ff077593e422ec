"""Fits the default method's networks, on catalogues of every kind and size."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from pivotlink.indexer.engines import open_store
from pivotlink.retriever.default.opposites import OPPOSITES
from pivotlink.retriever.index.opening import Index
from pivotlink.textio.shipped import VARIABLE
from training.concept_courses import concept_courses
from training.contrast_courses import contrast_courses, opposites
from training.courses import tiny_courses, title_courses
from training.decider import fit_decider, fit_narrowing, gathered, lesson_of, save
from training.name_courses import name_courses
from training.splits import kept_from_rehearsal
from training.step import SEED, Job
from training.steps import terms


def run(job: Job) -> None:
    """Rehearse with a term model to which the concepts asked for are as new as a user's will be."""
    with TemporaryDirectory() as rehearsal:
        terms.run(job._replace(folder=Path(rehearsal)), kept_from_rehearsal)
        os.environ[VARIABLE] = os.pathsep.join([rehearsal, os.getenv(VARIABLE, "")])
        _fit(job)


def _fit(job: Job) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(SEED)
    full = Index(open_store(job.index))
    job.output(OPPOSITES).write_text("".join(f"{a} {b}\n" for a, b in opposites(job.data, full)))
    makers = job.either(
        [title_courses, concept_courses, name_courses, contrast_courses], [tiny_courses]
    )
    fields = [one for make in makers for course in make(job.data, full) for one in gathered(course)]
    narrowing = fit_narrowing(fields, job.either(6, 20))
    lessons = [lesson_of(field, narrowing) for field in fields]
    save(job, narrowing, *fit_decider(lessons, job.either(9, 10)), lessons[0])
