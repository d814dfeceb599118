"""Time each picture of a million rows, from the call to the PNG: python -m benches.plots"""

import io
import time

import matplotlib.pyplot as plt

import levelvote as lv

X, y, truth = lv.datasets.shapes(n_features=3).sample(10**6, n_labels=100, random_state=0)
tree, level = lv.ClusterTreeClassifier().fit(X, y), lv.LevelSetClassifier().fit(X, y)
why = tree.explain()
for draw, arguments in [
    (lv.plot.points, [tree]),
    (lv.plot.cluster_tree, [tree]),
    (lv.plot.reachability, [tree]),
    (lv.plot.level_path, [level]),
    (lv.plot.risk_coverage, [truth, why.label, why.confidence]),
]:
    start = time.process_time()
    draw(*arguments).figure.savefig(io.BytesIO())
    print(f"{draw.__name__}: {time.process_time() - start:.1f} s of processor time")
    plt.close()
