from tests.support.clones import clone, endpoint  # noqa: F401
