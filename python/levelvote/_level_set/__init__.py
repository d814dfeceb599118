"""Clusters at one level: a density, the schedule's thresholds, the cuts, the labels' choice."""
