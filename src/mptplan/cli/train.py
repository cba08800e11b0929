"""`mptplan train`: train a guide on data sets, or fine-tune one on the user's maps."""

import argparse
import inspect
import runpy
import sys
import time
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from mptplan.cli.options import add_robot_options, optional_robot_from, robot_from
from mptplan.errors import InputError
from mptplan.guides.model import SHIPPED_MODEL
from mptplan.guides.model_file import USES
from mptplan.learning.data_digest import maps_digest, shards_digest
from mptplan.learning.dataset import find_shards, read_motions
from mptplan.learning.fine_tuning import MARGIN, FineTuningMap, gather_examples
from mptplan.learning.own_maps import training_grid
from mptplan.learning.settings import FINE_TUNING, POSITION_CODES, PRESETS, Architecture, Settings
from mptplan.maps import load_map
from mptplan.pipeline.algorithms import LEARNED
from mptplan.robot import CARS

USUAL_OUTPUT = Path("guide.onnx")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="*", type=Path, help="folders that 'mptplan generate' wrote")
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FILE",
        help=f"the model; its checkpoint goes beside it (default: {USUAL_OUTPUT})",
    )
    origin = parser.add_mutually_exclusive_group()
    origin.add_argument(
        "--from",
        dest="origin",
        type=lambda name: SHIPPED_MODEL if name == "shipped" else Path(name),
        metavar="FILE",
        help="start from this model's weights; 'shipped' names the shipped guide",
    )
    origin.add_argument("--resume", action="store_true", help="finish the interrupted run of --output")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument(
        "--preset",
        choices=[name for name in PRESETS if name != "custom"],
        help="the shipped guide's network (compact, the default), the paper's, or a baseline's",
    )
    kind.add_argument("--network", metavar="FILE.py:CLASS", help="train your own PyTorch module as a guide")
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto", help="default: auto")
    parser.add_argument("--workers", type=int, metavar="N", help="processes that prepare the data")

    group = parser.add_argument_group("fine-tuning", "Give --map and a robot in place of data sets.")
    group.add_argument("--map", dest="maps", nargs="+", action="extend", type=Path, metavar="MAP")
    group.add_argument("--resolution", type=float, metavar="R", help="metres per cell, for plain images")
    group.add_argument("--allow-unknown", action="store_true", help="let the robot cross unknown cells")
    add_robot_options(parser, required=False)

    group = parser.add_argument_group("schedule")
    length = group.add_mutually_exclusive_group()
    length.add_argument("--minutes", type=float, metavar="M", help=_default("minutes"))
    length.add_argument("--steps", type=int, metavar="N", help="in place of --minutes, for a repeatable run")
    group.add_argument("--batch-size", type=int, metavar="N", help=_default("batch_size"))
    group.add_argument("--learning-rate", type=float, metavar="RATE", help=_default("learning_rate"))
    group.add_argument(
        "--warm-up",
        type=int,
        metavar="N",
        help="raise the rate for N steps, then lower it with their inverse square root, as the paper does",
    )
    group.add_argument(
        "--passes", type=int, metavar="N", help=f"most passes of the network; {_default('passes')}"
    )
    group.add_argument(
        "--path-weight", type=float, metavar="W", help=f"higher widens the region; {_default('path_weight')}"
    )
    group.add_argument("--seed", type=int, metavar="N", help=_default("seed"))

    group = parser.add_argument_group(
        "a new network", "Layers are letters: c for convolutions, t for a transformer layer."
    )
    for name in ("width", "encoder_width"):
        group.add_argument(
            f"--{name.replace('_', '-')}",
            type=int,
            metavar="N",
            help=f"default: {getattr(Architecture, name)}",
        )
    for name in ("before", "encoder", "after"):
        group.add_argument(f"--{name}", metavar="LAYERS", help=f"default: '{getattr(Architecture, name)}'")
    group.add_argument(
        "--position-codes",
        choices=POSITION_CODES,
        help=f"default: {Architecture.position_codes}, or random with --preset paper",
    )


def run(arguments: argparse.Namespace) -> int:
    if bool(arguments.data) == bool(arguments.maps):
        raise InputError(
            "give either data set folders to train on, or --map to fine-tune on; see 'mptplan train --help'"
        )
    if arguments.output is None and USUAL_OUTPUT.exists() and not arguments.resume:
        raise InputError(f"{USUAL_OUTPUT} exists; name it as --output to replace it, or name another file")
    arguments.output = arguments.output or USUAL_OUTPUT
    if arguments.output.suffix != ".onnx":
        raise InputError(f"--output is {arguments.output}; give a name that ends in .onnx")
    shape = _given(arguments, Architecture)
    preset = shape.pop("preset", "custom" if arguments.network else "compact")
    if shape and (arguments.origin or arguments.maps):
        raise InputError("a trained network keeps its shape; leave out the options of a new network")
    if preset != "compact":
        _require_preset_options(arguments, preset, shape)
    settings = FINE_TUNING if arguments.maps else PRESETS[preset]
    if arguments.minutes is not None:
        settings = replace(settings, steps=None)
    settings = replace(settings, **_given(arguments, Settings))
    if arguments.maps:
        _fine_tune(arguments, settings)
    else:
        preset = _train(arguments, settings, preset, shape)
    print(f"Plan with it by adding: --{USES[preset]} --model {arguments.output}")
    return 0


def _require_preset_options(arguments: argparse.Namespace, preset: str, shape: dict[str, Any]) -> None:
    for name in ("maps", "passes", "path_weight", *shape):
        if getattr(arguments, name) is not None and (preset, name) != ("paper", "position_codes"):
            option = "map" if name == "maps" else name.replace("_", "-")
            raise InputError(f"--{option} does not apply to the {preset} network; leave it out")


def _train(arguments: argparse.Namespace, settings: Settings, preset: str, shape: dict[str, Any]) -> str:
    """Return the preset that was trained, which a resumed run takes from its checkpoint."""
    if arguments.resolution is not None or arguments.allow_unknown:
        raise InputError("--resolution and --allow-unknown apply only to --map; leave them out")
    if optional_robot_from(arguments):
        raise InputError("a data set has its own robots; give the robot's options to 'mptplan generate'")
    usual = Architecture(preset=preset, position_codes="random" if preset == "paper" else "none")
    architecture = replace(usual, **shape)
    shards = [shard for folder in arguments.data for shard in find_shards(folder)]
    motions = {motion for shard in shards for motion in read_motions(shard)}
    if motions & set(CARS):
        if preset in LEARNED:
            raise InputError(
                f"{preset} cannot learn from cars' paths; generate a data set with --radius or --preset paper"
            )
        architecture = replace(architecture, channels=4)
    from mptplan.learning.training import Run

    origin = None if arguments.resume else arguments.origin or architecture
    custom = _custom_network(arguments.network) if arguments.network else None
    run = Run(arguments.output, settings, motions, shards_digest(shards), origin, arguments.device, custom)
    trained = run.network.architecture.preset
    if trained != preset and not arguments.resume:
        raise InputError(f"{origin} holds the {trained} network; give --preset {trained}")
    _require_same_options(arguments, run.settings, run.network.architecture)
    run.train(run.network.examples_in(shards, arguments.workers))
    return trained


def _require_same_options(
    arguments: argparse.Namespace, settings: Settings, architecture: Architecture
) -> None:
    """A resumed run keeps its checkpoint's settings and network, so other ones would be ignored."""
    stored = asdict(settings) | asdict(architecture)
    for name, value in (_given(arguments, Settings) | _given(arguments, Architecture)).items():
        if value != stored[name]:
            option = f"--{name.replace('_', '-')}"
            raise InputError(
                f"the run did not begin with {option} {value}; leave it out, or use --from and a new --output"
            )


def _custom_network(name: str) -> Any:
    file, _, member = name.rpartition(":")
    if not Path(file).is_file():
        raise InputError(
            f"--network is {name}; give a Python file, a colon and a class, as in guide.py:Guide"
        )
    sys.path.append(str(Path(file).parent))  # As for a script, so that it can import its neighbours.
    if not callable(network := runpy.run_path(file).get(member)):
        raise InputError(f"{file} defines no class {member}; name a torch.nn.Module that it defines")
    try:
        inspect.signature(network).bind(2)
    except TypeError as error:
        raise InputError(f"{member} must take one argument, its number of input channels") from error
    return network


def _fine_tune(arguments: argparse.Namespace, settings: Settings) -> None:
    began, robot, origin = time.monotonic(), robot_from(arguments), arguments.origin or SHIPPED_MODEL
    worlds = [
        training_grid(load_map(path, arguments.resolution), arguments.allow_unknown)
        for path in arguments.maps
    ]
    from mptplan.learning.training import Run

    run = Run(
        arguments.output,
        settings,
        {robot.motion},
        maps_digest(worlds, robot),
        None if arguments.resume else origin,
        arguments.device,
    )
    # Planning the examples uses up some of the minutes, so a checkpoint holds fewer than were asked for.
    asked = replace(run.settings, minutes=arguments.minutes or run.settings.minutes)
    _require_same_options(arguments, asked, run.network.architecture)
    if run.network.architecture.preset != "compact":
        raise InputError(
            f"--map fine-tunes only the compact network, which {origin} is not; leave out --from"
        )
    maps = [
        FineTuningMap(str(path), world, robot, (run.settings.seed, number))
        for number, (path, world) in enumerate(zip(arguments.maps, worlds, strict=True))
    ]
    before = [tuning_map.score(origin.with_suffix(".onnx")) for tuning_map in maps]
    examples = gather_examples(maps, run.settings)
    run.train(examples, spent=time.monotonic() - began)
    for tuning_map, old in zip(maps, before, strict=True):
        new = tuning_map.score(arguments.output)
        print(f"{tuning_map.name}, on {new.queries} unseen queries that need a detour:")
        for moment, score in (("shipped" if arguments.resume else "before", old), ("after", new)):
            print(
                f"  {moment:7}  the region holds a path within {MARGIN:.0%} on {score.held:.1%} of them, "
                f"and covers {score.area:.1%} of free space"
            )


def _given(arguments: argparse.Namespace, kind: type) -> dict[str, Any]:
    """Return the options that set fields of a dataclass."""
    values = {field.name: getattr(arguments, field.name, None) for field in fields(kind)}
    return {name: value for name, value in values.items() if value is not None}


def _default(name: str) -> str:
    usual, tuning = getattr(Settings, name), getattr(FINE_TUNING, name)
    return f"default: {usual:g}" + (f", or {tuning:g} with --map" if tuning != usual else "")
