import threading
from contextlib import closing

import numpy as np
import pytest
from PIL import Image
from scenes import cells_with

from mptplan import Robot
from mptplan.viewer.server import Server
from mptplan.viewer.settings import Settings, Source
from mptplan.viewer.workbench import Workbench


@pytest.fixture
def map_name():
    """A name that is markup to a page, a command to a shell, and an option to a parser."""
    return "-<img src=x onerror=alert(1)> it's $(café).png"


@pytest.fixture
def server(tmp_path, monkeypatch, map_name):
    """A viewer of 8 x 5 m, with a wall that rises 3 m from the bottom at x = 4."""
    monkeypatch.chdir(tmp_path)
    Image.fromarray(np.flipud(~cells_with((3.9, 4.1, 0, 3), size=(8, 5)))).save(tmp_path / map_name)
    settings = Settings(Robot(radius=0.2), "geodesic", "auto", allow_unknown=False, tighten=True)
    with closing(Workbench(Source(map_name, 0.05), settings)) as workbench, Server(workbench, 0) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()
