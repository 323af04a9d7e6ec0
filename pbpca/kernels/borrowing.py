"""Arrays without reference counts, which would otherwise take nearly half the time of a kernel with many helpers."""

from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

Value = TypeVar("Value")


def borrowed(value: Value) -> Value:
    """The same array or generator, or tuple that holds some, which numba no longer counts at each helper's call.

    It must be an argument of the kernel, which the caller keeps alive, and the kernel must not return it.
    """
    return value


@overload(borrowed)
def _compiled(value: Any) -> Any:
    def implementation(value: Any) -> Any:
        return _uncounted(value)  # type: ignore[call-arg]

    return implementation


@intrinsic
def _uncounted(_: Any, kind: Any) -> Any:
    return kind(kind), lambda context, builder, _, arguments: _without_owner(context, builder, kind, arguments[0])


def _without_owner(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        for place, member in enumerate(kind.types):  # type: ignore[attr-defined]
            part = _without_owner(context, builder, member, builder.extract_value(value, place))
            value = builder.insert_value(value, part, place)
    elif isinstance(kind, types.Array | types.NumPyRandomGeneratorType):
        place = context.data_model_manager[kind].get_field_position("meminfo")
        value = builder.insert_value(value, ir.Constant(value.type.elements[place], None), place)
    return value
