"""Choosing a guide, and showing what it gave."""
