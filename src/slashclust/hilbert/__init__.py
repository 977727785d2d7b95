"""The Hilbert curve in any number of dimensions: keys, their inverse, and a low-memory sort."""

from slashclust.hilbert.sort import argsort
from slashclust.hilbert.transform import decode, encode

__all__ = ["argsort", "decode", "encode"]
