"""The array API standard's inspection namespace."""

from typing import Any

import numpy

from shale import _core


class __array_namespace_info__(numpy.__array_namespace_info__):  # type: ignore[misc]
    """Devices and dtypes are as NumPy's."""

    def capabilities(self) -> Any:
        return {**super().capabilities(), "max dimensions": _core.MAX_DIMS}
