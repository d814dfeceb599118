"""The labels' choice of clusters, and their vote in them."""
