import threading
from contextlib import ExitStack, closing

import numpy as np
import pytest
from PIL import Image
from scenes import cells_with

from mptplan.viewer.server import Server
from mptplan.viewer.settings import Settings, Source
from mptplan.viewer.workbench import Workbench


@pytest.fixture
def map_name():
    """A name that is markup to a page, a command to a shell, and an option to a parser."""
    return "-<img src=x onerror=alert(1)> it's $(café).png"


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Start a viewer of a map file, in place of any that the test started before."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as running:

        def start(source, port=0):
            running.close()
            settings = Settings.read({"radius": 0.2, "guide": "geodesic"})
            workbench = running.enter_context(closing(Workbench(source, settings)))
            server = running.enter_context(Server(workbench, port))
            thread = threading.Thread(target=server.serve_forever, args=(0.01,))
            thread.start()
            running.callback(thread.join)
            running.callback(server.shutdown)
            return server

        yield start


@pytest.fixture
def server(serve, tmp_path, map_name):
    """A viewer of 8 x 5 m, with a wall that rises 3 m from the bottom at x = 4."""
    Image.fromarray(np.flipud(~cells_with((3.9, 4.1, 0, 3), size=(8, 5)))).save(tmp_path / map_name)
    return serve(Source(map_name, 0.05))


@pytest.fixture
def half_known_map(tmp_path):
    """8 x 5 m, of which only the 4 m on the left are known. A wall rises 1 m from the bottom at x = 2."""
    pixels = np.full((100, 160), 205, np.uint8)
    pixels[:, :80], pixels[80:, 39:41] = 254, 0
    Image.fromarray(pixels).save(tmp_path / "half.png")
    (tmp_path / "half.yaml").write_text(
        "image: half.png\nresolution: 0.05\norigin: [0, 0, 0]\n"
        "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )
    return Source("half.yaml")
