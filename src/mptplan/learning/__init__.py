"""Data sets of expert paths, the network, and its training. Only this package imports PyTorch."""
