"""The evolution strategy and its pieces."""

from .step import Evolution

__all__ = ["Evolution"]
