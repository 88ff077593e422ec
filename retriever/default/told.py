"""What the user has told us wins over what we guess: dictionary entries, aliases, letter case."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp

from pivotlink.alignment.lexicon.lexicon import Lexicon, for_language
from pivotlink.indexer.catalogue.catalogue import ALIAS_ROLE, Catalogue
from pivotlink.retriever.default.reading import ReadMention
from pivotlink.textio.arrays import among
from pivotlink.textio.tokens import clean

LEAD = 4.0  # in log odds over everything else together, which makes a chance of .98
_LEAST_LAG = 1.0  # of "Mercury (planet)" behind "Mercury", for the mention "Mercury"
# In an encyclopaedia almost any word of any language redirects somewhere, and nobody chose that.
_MOST_NAMES_OF_A_USER = 1_000_000


def are_listed(catalogue: Catalogue, names: np.ndarray) -> bool:
    """Tell whether any of the names is an alias that a user chose."""
    is_own = len(catalogue.name_entities) < _MOST_NAMES_OF_A_USER
    return is_own and bool((catalogue.name_roles[names] == ALIAS_ROLE).any())


def with_what_was_told(
    catalogue: Catalogue,
    lexicons: Sequence[Lexicon],
    read: ReadMention,
    names: np.ndarray,
    logits: np.ndarray,
    exact: np.ndarray,
) -> np.ndarray:
    """Return the finalists' log odds, with those that the user vouches for put in the lead."""
    typed = clean(read.request.mention)
    logits, told = logits.copy(), np.zeros(len(names), bool)
    if exact.any():
        texts = np.array([""] * len(names), object)
        texts[exact] = [clean(text) for text in catalogue.texts(names[exact])]
        same = np.array([text.casefold() == typed.casefold() for text in texts])
        if (identical := texts == typed).any():
            logits[same & ~identical] -= LEAD
        told |= same & are_listed(catalogue, names[same])
        qualified = exact & ~same
        if qualified.any() and len(catalogue.name_entities) < _MOST_NAMES_OF_A_USER:
            # The mention says nothing of their qualifiers, so only popularity can order them.
            best = min([logits[qualified].max(), *np.sort(logits[same])[-1:] - _LEAST_LAG])
            prominence = catalogue.prominence[catalogue.name_entities[names[qualified]]]
            logits[qualified] = best + prominence - prominence.max()
    form = "".join(read.mention.forms)
    for lexicon in for_language(lexicons, read.request.lang):
        for words, _ in lexicon.translate(form) if lexicon.lists(form) else ():
            told |= among(names, np.sort(catalogue.exact_names(words)))
    if told.any():
        entities = catalogue.name_entities[names]
        others = logits[~np.isin(entities, entities[told])]
        logits[told] += max(0, LEAD + logsumexp([0, *others]) - logits[told].max())
    return logits
