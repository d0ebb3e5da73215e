"""Landmark files: one module a format, each giving a list of specimens for `assembly` to stack."""

from .reading import read_landmarks

__all__ = ["read_landmarks"]
