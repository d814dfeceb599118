"""Learners that score the classes at the landmarks, and say how they do on labels left out."""

from levelvote._spreading.experts.base import Expert
from levelvote._spreading.experts.forest import RandomForest
from levelvote._spreading.experts.graph import GraphProcess
from levelvote._spreading.experts.linear import LinearDiscriminant
from levelvote._spreading.experts.means import ClassMeans
from levelvote._spreading.experts.neighbors import NearestNeighbors

EXPERTS: tuple[Expert, ...] = (
    GraphProcess("fine graph", graph="fine"),
    GraphProcess("broad graph", graph="broad"),
    ClassMeans("class means"),
    RandomForest("forest"),
    LinearDiscriminant("linear"),
    NearestNeighbors("neighbors"),
)
