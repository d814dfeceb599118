"""The constants of the spreading, each with its reason. See docs/spreading.md."""

# Bounds on cost.
PROCESS_LABELS = 2048  # a Gaussian process is cubic in its labels
MANY_LABELS = 400  # beyond it one noise level and half the trees do as well
MANY_CLASSES = 256  # beyond it, tables of landmarks by classes grow too large
SAMPLED_VALUES = 2**23  # in any table of labels by columns or by classes
WIDE_NEIGHBOR_LABELS = 2**17  # in many dimensions, a search reads most of the labels
RARE_LABELS = 20  # a class keeps this many in any sample

# The graphs. A label's noise is set against the prior variance between neighbouring labels: it
# ranges from following each label to following only the majority of a whole component.
GRAPH_NOISES = (2.0, 0.1, 40.0, 800.0)

# The class means.
MEANS_COLUMNS = 16  # in fewer, a direction says too little
MEANS_ROUNDS = 5  # three do nearly as well, and twelve no better
MEANS_SHARPNESS = 24.0  # log-odds for a unit of cosine
MEANS_BALANCE = 0.4  # firmer helps even classes, and harms uneven ones more
MEANS_LABEL_SHARE = 0.15  # of a mean, which ties it to its labels
MEANS_SOFTENING = 0.33  # k-means is surer than it is right
METRIC_FLOOR = 2.0  # times the mean variance: the classes behind the metric are only guesses
KERNEL_SHARPNESS = 1.5  # wide, as the labels are far apart
KERNEL_NOISE = 0.15
KERNEL_WEIGHT = 18.0  # log-odds for a unit of the regression

# The forest.
FOREST_ROUNDS = 32  # of three trees; each label is left out once a round
FOREST_SHARE = 0.4  # of the columns at a node: the usual root misses the few that decide
TRIES = (2, 32)  # the fewest and most columns at a node

# The linear discriminant.
LINEAR_FOLDS = 5
LINEAR_RIDGE = 0.5  # in labels
LINEAR_SHARPNESS = 0.5  # the means of a few labels are taken as exact, which overstates the odds

# The nearest labels.
NEIGHBORS = 10
NEIGHBOR_SHARPNESS = 3.0  # the farthest counts a twentieth as much as one at the row itself

# A classifier's class shares: the exponent of their correction, with no discrete columns and with
# only such, and what is added to each share so that a tiny class is not corrected away.
SHIFTS = (0.8, 1.8)
LEAST_SHARE = 0.01
SHIFT_DECAY = 4.0  # with the variance of the labels' shares: uneven ones were drawn at random

# The experts' weights. An expert's prior log-weight is the product of its row with: 1, the
# columns' discreteness, log(dimensions / 10), whether the rows are embeddings, and the share of
# the classes that have only one label.
PRIORS = {
    "fine graph": (0.0, -0.9, 0.0, 0.0, -0.6),
    "broad graph": (0.0, 0.0, 0.0, 0.0, 0.0),
    "class means": (-0.4, 3.0, 1.3, 4.3, -1.0),
    "forest": (3.6, 1.8, 0.0, 0.0, -2.7),
    "linear": (2.3, 2.8, 0.0, 0.0, -3.2),
    "neighbors": (2.0, 0.0, 0.0, 0.0, 0.0),
}
SETTING_PRIORS = (0.0, 1.5, 0.55, -1.2)  # for each of the GRAPH_NOISES
CUT_WEIGHTS = (2.3, 0.3)  # of the log cut ratio, with no discrete columns and with only such
LONE_CUT_RATIO = 0.05  # or a class of one label would gain by taking half of another class
LOSS_WEIGHT = 0.75  # of the loss on labels left out, over its root
LOSS_SHARPNESS = 4.0  # turns scores, in typical margins, into log-odds
LOSS_NOISE = 0.1  # the chance of a label being arbitrary, which bounds what one label can prove
MARGIN_POWER = 0.7  # at 1, an expert that hesitates everywhere would be as loud as a sure one
LEAST_WEIGHT = 0.01  # below it an expert changes no answer

# The classes' ellipsoids.
TAIL = 5.0  # Student's degrees of freedom
POOLED_SHARE = 0.3  # the least that a class's covariance borrows from the others
ROUND_SHARE = 0.05  # of the mean variance, added in all directions
SIZE_POWER = 0.25  # the sizes are only guesses, and believing them would feed the large classes
CUT_TOLERANCE = 1.25  # by which the ellipsoids may lengthen the borders at no cost

# Calibration: two regressions on the traits that `calibrate` measures.
LOG_SLOPE = {
    "constant": 0.71,
    "likely slope": 0.78,
    "wrong labels": 0.47,  # they made the likely slope too flat
    "clusters are not classes": -3.7,  # over twice the fit, as being sure of chance costs most
    "weighted disagreement": -0.22,
    "close calls": -1.05,
    "scarcity": -0.56,
    "two classes": -0.39,
    "weight of means": -0.5,
    "scarcity with means": 0.75,  # the unlabeled rows make up for labels
}
NOISE_ODDS = {
    "constant": 3.67,
    "disagreement": 0.6,
    "weight of graphs": -3.2,  # they lead only where the borders run through gaps
    "scarcity": 2.3,
    "log classes": -1.27,
    "backing": -4.15,
}
ARBITRARY_LOG_ODDS = 2.3  # that the labels have nothing to do with the scores, once one is missed
BACKING_SHARPNESS = 3.0  # turns scores, in typical margins, into log-odds
USUAL_SLOPE, SLOPE_SPREAD = 3.0, 0.8  # a wide log-normal prior
LABEL_NOISES = (0.01, 0.3)  # the shares of arbitrary labels that count as few and as many
# The correction by the labels.
TRUSTED_LABELS = 150  # at this many it has half its force; the regressions have heard the first
CORRECTION_SPREADS = (0.25, 0.8)  # how far the regressions are typically off
WRONG_SHARES = (0.005, 0.1, 0.25)

# Rare classes. Rarity is the logarithm of a class's share of the labels over that of the rows.
RARITY_TOLERANCE = 1.0  # its estimate is rough
MOST_RARITY = 3.0
LEAST_RARE_LABELS = 3  # fewer say nothing of how far apart they typically lie
RARE_REACH = 1.5  # in distances between its labels; nearer than that, the class is left alone
RARE_LEAD = 0.2  # the lead, in typical margins, that each unit of rarity asks for

LABEL_LOG_ODDS = 1.0  # for rows equal to a labeled one, where the experts cannot tell

# Asking the classifiers about a row itself.
LEAST_ROW_WEIGHT = 0.05  # a lighter one is interpolated from the landmarks
TRIAL_ROWS = 2000
TOLERATED_LOSS = 0.002  # of the rows, that may change class if those with like anchors are spared

BALANCING_ROUNDS = 60  # bounded, so that known shares a little off cannot break up a clean cluster

# Very many classes. The labels choose among these; the first of each serves if none can be tested.
PROTOTYPE_ROUNDS = 3
MEAN_WEIGHTS = (8.0, 1.0, 0.001)
PROTOTYPE_SHARPNESSES = (8.0, 2.0, 4.0, 16.0, 32.0)
PROTOTYPE_NOISES = (0.05, 0.001, 0.01, 0.2, 0.5)

# Classes that are described by vectors.
VECTOR_SHARPNESS = 5.0  # log-odds for a deviation of a row's similarity to a vector
VECTOR_COSINE = 9.0  # log-odds for a unit of either cosine
VECTOR_TIE = 0.8  # the weight of that evidence in each round, which keeps the means from drifting
VECTOR_BALANCES = 0.3, 0.75  # the firm one feeds a class with a poor name, but an absent one too
VECTOR_UNEVEN = 0.45  # so the loose one stands if the sizes deviate by more than this of their mean
VECTOR_SOFTENING, VECTOR_NOISE = 0.55, 0.03  # these make the confidence right on average
VECTOR_WORTH = 3.0  # with this many labels of each class, the labels alone get half the weight
VECTOR_TRUSTED = 0.5  # vectors that get this share of the labels right, beyond chance, count fully
VECTOR_LEAST_WEIGHT = 0.05  # below it, the labels' finer borders are worth more
