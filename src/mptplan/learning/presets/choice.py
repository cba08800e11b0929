"""The networks by preset."""

from collections.abc import Callable

from torch import nn

from mptplan.errors import InputError
from mptplan.learning.presets.compact import Compact
from mptplan.learning.presets.mpnet import MPNetNetwork
from mptplan.learning.presets.next import NextNetwork
from mptplan.learning.presets.paper import PaperNetwork
from mptplan.learning.presets.segmenter import Segmenter
from mptplan.learning.presets.trainable import TrainableNetwork
from mptplan.learning.presets.unet import UNet
from mptplan.learning.settings import Architecture

# A researcher's own module, made from its number of input channels.
Custom = Callable[[int], nn.Module]


def build(architecture: Architecture, custom: Custom | None = None) -> TrainableNetwork:
    """A checkpoint names no code to run, so whoever opens a custom one supplies its module."""
    preset, channels = architecture.preset, architecture.channels
    if preset == "custom":
        if custom is None:
            raise InputError("this checkpoint holds a custom network; name its class again with --network")
        return Segmenter(architecture, custom(channels))
    if preset == "paper":
        return Segmenter(architecture, PaperNetwork(channels, architecture.position_codes))
    if preset == "unet":
        return Segmenter(architecture, UNet(channels))
    if preset == "mpnet":
        return MPNetNetwork(architecture)
    return NextNetwork(architecture) if preset == "next" else Compact(architecture)
