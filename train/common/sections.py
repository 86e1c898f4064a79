"""Several groups of named arrays in the one flat mapping that a checkpoint holds."""

from handzoo.core.files import Tensors


def joined(**sections: Tensors) -> Tensors:
    """All the arrays, each under the name `section/array`."""
    return {f"{name}/{key}": array for name, tensors in sections.items() for key, array in tensors.items()}


def section(tensors: Tensors, name: str) -> Tensors:
    """The arrays that `joined` was given under this name."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): array for key, array in tensors.items() if key.startswith(prefix)}
