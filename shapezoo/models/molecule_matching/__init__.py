"""Molecule matching: which points of two sets correspond, and how sure each pair is."""

from .model import build
from .plots import plot_confidence, plot_overlay, plot_probabilities, plot_scores, plot_sensitivity
from .results import best_match, evidence_of_match, match_probabilities, poses, scores, superpose
from .sensitivity import overlap_sensitivity
from .summary import SPEC

__all__ = [
    "SPEC",
    "best_match",
    "build",
    "evidence_of_match",
    "match_probabilities",
    "overlap_sensitivity",
    "plot_confidence",
    "plot_overlay",
    "plot_probabilities",
    "plot_scores",
    "plot_sensitivity",
    "poses",
    "scores",
    "superpose",
]
