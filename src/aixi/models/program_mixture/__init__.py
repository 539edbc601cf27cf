"""Mixtures over programs, exact and budgeted."""

lazy from aixi.models.program_mixture.mixture import ProgramMixture

__all__ = ["ProgramMixture"]
