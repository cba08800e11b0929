"""Guides such as a researcher would write."""

import threading

import numpy as np

from mptplan import Proposal


class Everywhere:
    name = "<b>=all|"

    def propose(self, query):
        return Proposal(np.ones((1, 1), np.float32), patch=max(query.scene.world.shape))


class Nowhere:
    def __init__(self):
        self.lock = threading.Lock()  # No lock can be pickled.

    def propose(self, query):
        return Proposal(np.zeros((1, 1), np.float32))


nowhere = Nowhere()
