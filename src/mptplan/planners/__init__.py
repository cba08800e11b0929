"""The search algorithms. Each is a generator that yields whenever the clock may be read."""
