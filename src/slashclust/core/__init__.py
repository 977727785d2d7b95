"""Pieces that every stage shares."""
