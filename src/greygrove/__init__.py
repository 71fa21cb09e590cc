"""Short rule lists that explain or replace black-box models."""

import lazy_loader

from greygrove import _moved  # noqa: F401

__version__ = "2.0.0"

# Each name in __init__.pyi is imported on first use, so nobody waits for an unneeded library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
