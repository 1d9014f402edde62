"""Turn speech into moving pictures of the vocal tract. The names here load on first use."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
