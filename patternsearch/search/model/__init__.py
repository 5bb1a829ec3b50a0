"""A trust-region search step on regression models of all outputs."""

from .step import Model

__all__ = ["Model"]
