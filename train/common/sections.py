"""Several groups of named arrays in the one flat mapping that a checkpoint holds."""

from handzoo.core.files import Tensors


def joined(**sections: Tensors) -> Tensors:
    return {f"{name}/{key}": array for name, tensors in sections.items() for key, array in tensors.items()}


def section(tensors: Tensors, name: str) -> Tensors:
    return {key.partition("/")[2]: array for key, array in tensors.items() if key.partition("/")[0] == name}
