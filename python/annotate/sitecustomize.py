"""Found first on PYTHONPATH under `warpsight record --annotate torch`. Waits for PyTorch, then steps aside.

Every Python that the command starts runs this file, so it keeps to syntax that all of them know.
"""

import os
import sys

try:
    if sys.hexversion >= 0x03090000:
        import _warpsight_annotate

        _warpsight_annotate.wait_for_torch()
finally:
    # The program gets the search path and the sitecustomize that it would have had.
    _folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _folder]
    _own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if getattr(error, "name", __name__) != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, _own)
