"""Named arrays that compiled code takes as one pointer.

A tuple of twenty arrays costs 9 µs at each call from Python, and is copied at each call inside. A
bundle keeps the arrays' addresses and lengths in one table, from which compiled code reads those
that it uses. Numba's own StructRef would do that, but only with reference counting.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import typeof, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)
from numba.np.arrayobj import populate_array


class Bundle:
    """Each array is contiguous, and keeps the type and the shape of a row that it began with."""

    def __init__(self, **arrays: np.ndarray) -> None:
        self._arrays: dict[str, np.ndarray] = dict(arrays)
        self._places = {name: 2 * k for k, name in enumerate(arrays)}
        table = np.zeros(2 * len(arrays), np.intp)  # an address and a length for each
        self._table, self._address = table.data, table.ctypes.data
        layouts = tuple((name, array.dtype, array.shape[1:]) for name, array in arrays.items())
        self._numba_type_ = _type_of(type(self).__name__, layouts)
        for name, array in arrays.items():
            self._take(name, array)

    def put(self, **arrays: np.ndarray) -> None:
        """Replace some of the arrays. One that is there already keeps its `limit`."""
        for name, array in arrays.items():
            if array is not self._arrays[name]:
                self._take(name, array)

    def limit(self, name: str, rows: int) -> None:
        """Let an array end after so many of its rows."""
        if not 0 <= rows <= len(self._arrays[name]):
            raise IndexError(f"{name} has no {rows} rows")
        self._table[self._places[name] + 1] = rows

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._places:
            raise AttributeError(name)
        return self._arrays[name][: self._table[self._places[name] + 1]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy must not point at this one's arrays."""
        return _rebuild, (type(self), self._arrays)

    def _take(self, name: str, array: np.ndarray) -> None:
        old, place = self._arrays[name], self._places[name]
        if (array.dtype, array.shape[1:]) != (old.dtype, old.shape[1:]) or not array.flags.carray:
            raise TypeError(f"{name} must be a writable, contiguous array like the one before it")
        self._arrays[name] = array
        self._table[place], self._table[place + 1] = array.ctypes.data, len(array)


def _rebuild(kind: type[Bundle], arrays: dict[str, np.ndarray]) -> Bundle:
    return kind(**arrays)


class _BundleType(types.Type):
    def __init__(self, name: str, fields: tuple[tuple[str, Any, tuple[int, ...]], ...]) -> None:
        self.fields = fields
        self.by_name = {name: (2 * k, kind, row) for k, (name, kind, row) in enumerate(fields)}
        super().__init__(name)

    @property
    def key(self) -> Any:
        return self.name, self.fields


@cache
def _type_of(name: str, layouts: tuple[tuple[str, np.dtype, tuple[int, ...]], ...]) -> _BundleType:
    fields = ((field, typeof(np.zeros((0, *row), dtype)), row) for field, dtype, row in layouts)
    return _BundleType(name, tuple(fields))


register_model(_BundleType)(models.OpaqueModel)


@infer_getattr
class _Fields(AttributeTemplate):
    key = _BundleType

    def generic_resolve(self, bundle: _BundleType, name: str) -> Any:  # type: ignore[override]
        return bundle.by_name[name][1] if name in bundle.by_name else None


@unbox(_BundleType)
def _unbox(_: _BundleType, bundle: Any, c: Any) -> NativeValue:
    address = c.pyapi.object_getattr_string(bundle, "_address")
    pointer = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return NativeValue(pointer)


@lower_getattr_generic(_BundleType)
def _field(context: Any, builder: Any, bundle: _BundleType, pointer: Any, name: str) -> Any:
    """An array that owns nothing, as the bundle outlives the call."""
    place, kind, row = bundle.by_name[name]
    word, array = context.get_value_type(types.intp), context.make_array(kind)(context, builder)
    table = builder.bitcast(pointer, word.as_pointer())
    address, rows = (
        builder.load(builder.gep(table, [ir.Constant(word, place + k)])) for k in (0, 1)
    )
    for value in (address, rows):  # only Python changes the table
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
    size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
    strides = [size * int(np.prod(row[axis:])) for axis in range(kind.ndim)]
    populate_array(
        array,
        data=builder.inttoptr(address, array.data.type),
        shape=[rows, *(ir.Constant(word, extent) for extent in row)],
        strides=[ir.Constant(word, stride) for stride in strides],
        itemsize=size,
        meminfo=None,
    )
    return array._getvalue()
