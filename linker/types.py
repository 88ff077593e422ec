"""Coarse types, and the catalogue types that imply them."""

from collections.abc import Iterable

# MISC is anything else with a name, and is reported as no type.
TYPES = ("PER", "GPE", "ORG", "LOC", "FAC", "MISC")

# In order of precedence: a stadium is also a Place, and a university may be a Building.
_IMPLIED = {
    "PER": """per person people human q5 athlete politician officeholder artist musicalartist actor
        writer scientist royalty monarch cleric militaryperson philosopher soccerplayer chessplayer
        employee customer author contact""",
    "ORG": """org organisation organization company firm business supplier vendor manufacturer
        band university school college politicalparty sportsteam soccerclub sportsleague
        governmentagency militaryunit airline bank publisher broadcaster legislature
        q43229 q4830453""",
    "GPE": """gpe country city town village settlement municipality administrativeregion state
        province district county capital citydistrict administrativearea q6256 q515""",
    "FAC": """fac facility architecturalstructure building infrastructure airport bridge station
        stadium venue road tunnel dam castle museum hotel monument historicbuilding tower""",
    "LOC": """loc naturalplace mountain mountainrange river lake sea ocean bodyofwater island
        continent desert volcano valley glacier protectedarea celestialbody planet""",
    "MISC": """misc work creativework film album song book televisionshow videogame software product
        event species food language award class category""",
}
_KEYS = {kind: frozenset(keys.split()) for kind, keys in _IMPLIED.items()}


def implied_type(keys: Iterable[str]) -> str | None:
    """Return the coarse type that an entity's type keys settle, if they do."""
    own = set(keys)
    return next((kind for kind, known in _KEYS.items() if own & known), None)
