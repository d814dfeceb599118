"""Learners that score the classes at the landmarks, and say how they do on labels left out."""

from levelvote._spreading.experts.base import Expert
from levelvote._spreading.experts.forest import Forest
from levelvote._spreading.experts.graph import GraphProcess
from levelvote._spreading.experts.kernel import KernelProcess

EXPERTS: tuple[Expert, ...] = (
    GraphProcess("fine graph", graph="fine"),
    GraphProcess("broad graph", graph="broad"),
    Forest("forest"),
    KernelProcess("kernel"),
)
