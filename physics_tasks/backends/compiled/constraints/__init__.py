"""Limits, friction, equalities and contacts as soft constraints, and their solver."""
