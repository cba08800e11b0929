"""The settings of a training run. Nothing here imports PyTorch, so bad settings are refused at once."""

from dataclasses import dataclass

from mptplan.errors import InputError, require_choice, require_count, require_number
from mptplan.guides.model import LARGEST_WIDTH, MOST_PASSES
from mptplan.guides.model_file import USES

LARGEST_TRAINING_BATCH = 8192
POSITION_CODES = ("none", "fixed", "random")


@dataclass(frozen=True)
class Architecture:
    """A pass runs `before` on tokens of 4 x 4 pixels, `encoder` on tokens of 8 x 8, then `after`.

    Each is a string of layers: `c` for a residual pair of convolutions, `t` for a transformer layer.
    The other presets have fixed sizes, and a guide among them has 2 input `channels`, or 4 for cars.
    """

    width: int = 48
    encoder_width: int = 64
    before: str = "c"
    encoder: str = "ctc"
    after: str = "c"
    position_codes: str = "none"
    preset: str = "compact"
    channels: int = 2

    def __post_init__(self) -> None:
        require_choice("preset", self.preset, USES)
        if self.channels not in (2, 4):
            raise InputError(f"channels is {self.channels!r}; give 2 or 4")
        require_choice("position_codes", self.position_codes, POSITION_CODES)
        for name in ("width", "encoder_width"):
            width = require_count(name, getattr(self, name))
            if width not in range(16, LARGEST_WIDTH + 1, 16):
                raise InputError(f"{name} is {width}; give a multiple of 16 from 16 to {LARGEST_WIDTH}")
        for name in ("before", "encoder", "after"):
            layers = getattr(self, name)
            if not isinstance(layers, str) or len(layers) > 32 or set(layers) - set("ct"):
                raise InputError(f"{name} is {layers!r}; give up to 32 letters, each c or t")


@dataclass(frozen=True)
class Settings:
    """A run lasts `steps` if they are given, and otherwise `minutes`."""

    minutes: float = 30.0
    steps: int | None = None
    batch_size: int = 16
    learning_rate: float = 0.006
    passes: int = 8
    path_weight: float = 1.0  # How many false anchors are worth a missed one. Only 1 gives true chances.
    symmetries: bool = True
    seed: int = 0
    optimiser: str = "muon"
    # If given, the rate rises for this many steps, then falls with their inverse square root.
    warm_up: int | None = None

    def __post_init__(self) -> None:
        for name in ("minutes", "learning_rate", "path_weight"):
            require_number(name, getattr(self, name), positive=True)
        require_count("seed", self.seed)
        require_choice("optimiser", self.optimiser, ("muon", "adam"))
        for name in ("steps", "warm_up"):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name), least=1)
        for name, most in (("batch_size", LARGEST_TRAINING_BATCH), ("passes", MOST_PASSES)):
            require_count(name, getattr(self, name), least=1, most=most)

    def share_done(self, step: int, seconds: float) -> float:
        return min(1.0, step / self.steps if self.steps else seconds / (60 * self.minutes))


# Fine-tuning needs no flips or rotations, because the map is always seen in one orientation.
FINE_TUNING = Settings(minutes=5.0, learning_rate=0.002, symmetries=False)
PRESETS = {
    "compact": Settings(),
    # 100 epochs of 87,500 paths, on the original transformer's schedule for a width of 512.
    "paper": Settings(
        steps=100 * 87_500 // 128,
        batch_size=128,
        learning_rate=(512 * 3200) ** -0.5,
        symmetries=False,
        optimiser="adam",
        warm_up=3200,
    ),
    "unet": Settings(),
    "mpnet": Settings(),
    "next": Settings(),
    "custom": Settings(learning_rate=0.001, optimiser="adam"),
}
