"""TEMPORARY: keeps the classes that do not yet declare themselves saving. Delete your lines when they do."""

NAMES = {
    #
}
