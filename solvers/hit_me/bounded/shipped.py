"""What ships in the package: the reference, its certificate, and the model that fitting starts from."""

import functools
import json
from pathlib import Path
from typing import Any

import safetensors.numpy

from handzoo.core.mlp import Network

REFERENCE_ID = "hit_me_v0-reference-1"
NETWORKS = Path(__file__).with_name(f"{REFERENCE_ID}.safetensors")
CERTIFICATE = NETWORKS.with_suffix(".json")


def read_networks(path: Path) -> tuple[Network, Network]:
    """The policy and the model of its best response."""
    tensors = safetensors.numpy.load_file(path)
    return Network.from_tensors(tensors, "policy."), Network.from_tensors(tensors, "model.")


@functools.cache
def policy() -> Network:
    return read_networks(NETWORKS)[0]


@functools.cache
def model() -> Network:
    return read_networks(NETWORKS)[1]


def certificate() -> dict[str, Any]:
    return dict(json.loads(CERTIFICATE.read_bytes()))
