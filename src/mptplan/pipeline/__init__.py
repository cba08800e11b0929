"""One call to `plan`: each leg's stages in order, the clock, and the reuse of an earlier path."""
