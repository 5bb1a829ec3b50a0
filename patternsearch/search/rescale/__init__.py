"""The search step that corrects the scales, and its probes."""

from .step import Rescale

__all__ = ["Rescale"]
