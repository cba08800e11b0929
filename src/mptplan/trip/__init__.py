"""One call to `plan`: its legs, and what a robot under way needs round them."""
