"""The search step that confirms a model's minimum, and its differences."""

from .step import Certificate

__all__ = ["Certificate"]
