"""Where on Earth a cluster is."""

from typing import NamedTuple

import numpy as np

from slashclust.distances import EARTH_RADIUS, Haversine

_WITHIN = 0.9  # the share of rows inside the radius


class Area(NamedTuple):
    latitude: float
    longitude: float
    radius: float  # in kilometres

    @classmethod
    def of(cls, places: np.ndarray) -> Area | None:
        """The centre on the sphere of rows of latitude and longitude, so that the date line divides nothing."""
        known = places[np.isfinite(places).all(axis=1)]
        if not len(known):
            return None
        latitude, longitude = Haversine().restore(Haversine().prepare(known).mean(axis=0, keepdims=True))[0].tolist()
        centre = cls(latitude, longitude, 0)
        return centre._replace(radius=float(np.quantile(centre.distances(known), _WITHIN, method="higher")))

    def distances(self, places: np.ndarray) -> np.ndarray:
        points = Haversine().prepare(np.vstack([self[:2], places]))
        return Haversine().distances(np.linalg.norm(points[1:] - points[0], axis=1))

    @property
    def centre(self) -> str:
        """With enough decimals to tell it from a point a fifth of the radius away."""
        digits = int(np.clip(np.ceil(-np.log10(np.degrees(self.radius / EARTH_RADIUS) / 5 + 1e-9)), 1, 5))
        north, east = "SN"[self.latitude >= 0], "WE"[self.longitude >= 0]
        return f"{abs(self.latitude):.{digits}f}°{north} {abs(self.longitude):.{digits}f}°{east}"

    def __str__(self) -> str:
        return f"{_WITHIN:.0%} of rows are within {kilometres(self.radius)} of {self.centre}"


def kilometres(distance: float) -> str:
    return (
        f"{distance:,.0f} km"
        if distance >= 10
        else f"{distance:.1f} km"
        if distance >= 1
        else f"{1000 * distance:.0f} m"
    )
