"""Clusters at every level: the tree, its branches, and the classifier that votes in them."""
