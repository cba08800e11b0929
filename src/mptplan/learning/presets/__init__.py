"""The networks that `mptplan train --preset` can train, each with its examples, loss and exported form."""
