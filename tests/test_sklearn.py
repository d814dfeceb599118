from estimators import KINDS, both
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_classifiers_classes, parametrize_with_checks


def expected_failures(estimator):
    failures = {"check_classifiers_classes": "labels of only -1 and +1 are refused as ambiguous"}
    if estimator.outside == "reject":
        failures["check_classifiers_train"] = "a reject is not the argmax of predict_proba"
    return failures


@parametrize_with_checks(
    [kind(**options) for kind in KINDS for options in ({}, {"outside": KNeighborsClassifier(1)})],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@both
def test_the_check_of_classes_passes_once_minus_one_is_a_class(kind):
    check_classifiers_classes(kind.__name__, kind(outside=KNeighborsClassifier(1), unlabeled=None))
