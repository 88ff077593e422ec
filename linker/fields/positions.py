"""Places on the earth, compared by their distance."""

import re
from collections.abc import Sequence

import numpy as np

from pivotlink.textio.tables.headers import column_key

NEAR_KM, FAR_KM = 25, 100
KM_A_DEGREE = 111.2
LATITUDE, LONGITUDE = 0, 1

_AXES = {"latitude": LATITUDE, "lat": LATITUDE}
_AXES |= dict.fromkeys(("longitude", "lon", "lng", "long"), LONGITUDE)
_ANGLE = (
    r"([-+−]?\d{1,3}(?:[.,]\d{1,20})?)"
    r"(?:°\s*(?:(\d\d?(?:\.\d+)?)['′]\s*(?:(\d\d?(?:\.\d+)?)(?:\"|″|''))?)?)?\s*([NSEW])?"
)
_PAIR = re.compile(rf"[(\[]?({_ANGLE})(?:,\s*|\s+)({_ANGLE})[)\]]?")
_POINT = re.compile(r"(?i)point\s*\((\S+) (\S+)\)")


def axis_of(field: str) -> int | None:
    return _AXES.get(column_key(field))


def angle(text: str, axis: int) -> float:
    """Read degrees, decimal or with minutes and seconds. Anything else gives NaN."""
    if not (found := re.fullmatch(_ANGLE, text.strip())):
        return np.nan
    degrees, minutes, seconds, side = found.groups("0")
    size = float(degrees.lstrip("-+−").replace(",", "."))
    size += float(minutes) / 60 + float(seconds) / 3600
    sign = -1 if degrees[0] in "-−" or side in "SW" else 1
    return sign * size if size <= (90, 180)[axis] else np.nan


def position(text: str) -> tuple[float, float]:
    """Read "48.86, 2.35", or WKT's "POINT(2.35 48.86)"."""
    if point := _POINT.fullmatch(text):
        return angle(point[2], LATITUDE), angle(point[1], LONGITUDE)
    if (pair := _PAIR.fullmatch(text)) and re.search("[.°]", text):
        return angle(pair[1], LATITUDE), angle(pair[6], LONGITUDE)
    return np.nan, np.nan


def rounding_km(texts: Sequence[str]) -> float:
    """Return how far off a position may be for having few decimals."""
    found = [re.search(r"[.,](\d+)|['′]", text) for text in texts]
    decimals = max(0 if not one else len(one[1] or "00") for one in found)
    return 0.7 * KM_A_DEGREE / 10**decimals


class Positions:
    kind = "coordinates"

    def __init__(self, latitudes: np.ndarray, longitudes: np.ndarray) -> None:
        """There is one of each for every entity, or NaN."""
        known = ~(np.isnan(latitudes) | np.isnan(longitudes))
        self.unknown, rows = np.flatnonzero(~known), np.flatnonzero(known)
        self._entities = rows[np.argsort(latitudes[rows], kind="stable")]
        self._latitudes, self._longitudes = latitudes[self._entities], longitudes[self._entities]

    def within(self, km: float, latitude: float, longitude: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the entities that close, ascending, and their distances."""
        reach = km / KM_A_DEGREE
        band = slice(*self._latitudes.searchsorted([latitude - reach, latitude + reach]))
        theirs, own = np.radians(self._latitudes[band]), np.radians(latitude)
        across = np.sin(np.radians(self._longitudes[band] - longitude) / 2) ** 2
        haversine = np.sin((theirs - own) / 2) ** 2 + np.cos(theirs) * np.cos(own) * across
        distances = np.degrees(2 * np.arcsin(np.sqrt(haversine.clip(0, 1)))) * KM_A_DEGREE
        entities, distances = self._entities[band][distances <= km], distances[distances <= km]
        order = np.argsort(entities)
        return entities[order], distances[order]
