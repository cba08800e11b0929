"""RRT*, Informed RRT*, BIT* and SST, and the tree, sampler and termination condition that they share."""
