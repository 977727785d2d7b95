"""TEMPORARY: checks that have yet to move into their classes."""
