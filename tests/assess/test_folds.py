import numpy as np
import pytest

from committee_dsl.assess.folds import stratified_folds, stratified_holdout


@pytest.mark.parametrize(("rows", "positives", "count"), [(100, 30, 5), (23, 3, 4), (7, 2, 7)])
def test_folds_are_even_in_all_and_in_each_class(rows, positives, count):
    y = np.random.default_rng(0).permutation(rows) < positives
    folds = stratified_folds(y, count, seed=1)
    for part in (folds, folds[y], folds[~y]):
        assert np.ptp(np.bincount(part, minlength=count)) <= 1
    assert set(folds) == set(range(count))


@pytest.mark.parametrize(("share", "held"), [(0.25, (5, 20)), (0.001, (1, 1)), (0.999, (19, 79))])
def test_a_holdout_takes_its_share_of_each_class_and_leaves_some(share, held):
    y = np.arange(100) < 20
    chosen = stratified_holdout(y, share, seed=0)
    assert (chosen[y].sum(), chosen[~y].sum()) == held


@pytest.mark.parametrize(("split", "size"), [(stratified_folds, 5), (stratified_holdout, 0.3)])
def test_the_seed_decides_the_split(split, size):
    y = np.arange(60) % 3 == 0
    assert (split(y, size, 1) == split(y, size, 1)).all()
    assert (split(y, size, 1) != split(y, size, 2)).any()
