"""Texts as a few numbers each, for free text and for categories with many spellings."""
