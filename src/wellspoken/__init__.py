"""Train chat models to give specific, on-topic replies, and see whether it worked.

The names in `__init__.pyi` and those of `wellspoken.extending` are the public API; everything else
is private. They load on first use, so that importing the package does not import torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
