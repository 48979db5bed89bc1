"""The older home of `library.opcheck`, from which the tests of extensions import it."""

from tallow.library._opcheck import OpCheckError, opcheck

__all__ = ["OpCheckError", "opcheck"]
