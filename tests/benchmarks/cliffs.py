"""Ordinary options that must not cost a multiple of the plain job, on images: python -m tests.benchmarks.cliffs"""

import warnings
from functools import partial

import numpy as np

import mvpa_nest as mv
from tests.benchmarks import datasets
from tests.benchmarks.options import Study
from tests.benchmarks.timing import timed

N_CENTRES = 30_000


def seconds(work):
    work()
    return timed(work, patience=0.5)[0]


def light(learner, centres):
    return mv.sphere_searchlight(mv.CrossValidation(learner, mv.NFoldPartitioner()), 3, centres, n_jobs=1)


def main():
    warnings.simplefilter("ignore")
    brain = datasets.brain(N_CENTRES)
    learners = [mv.GNB(), mv.RidgeClf(), mv.LDA(shrinkage=0.5), mv.LinearCSVMC()]

    for learner in learners:
        plain, graded = (
            seconds(lambda: mv.permutation_test(learner, brain[:, :500], errorfx=errorfx, n_permutations=500, n_jobs=1))  # noqa: B023
            for errorfx in (None, "roc_auc")
        )
        print(f"Permutations by the ROC area, {learner}: {graded / plain:.1f} times the error's time (at most 2)")

    for learner in learners:
        centres = None if isinstance(learner, mv.GNB) else np.arange(14_000, 14_400)
        scaled = mv.MappedClassifier(learner, mv.ZScoreMapper(chunks_attr=None))
        plain, scaling = (seconds(lambda: light(one, centres)(brain)) for one in (learner, scaled))  # noqa: B023
        print(f"A searchlight that scales in each fold, {learner}: {scaling / plain:.1f} times (at most 2)")

    people = [Study("", n_samples=16 * count, n_slices=4, n_chunks=count).dataset() for count in (12, 120)]
    few, many = (seconds(partial(mv.nested_cv, ds, n_jobs=1)) for ds in people)
    print(f"nested_cv of 120 chunks: {many / few:.1f} times that of 12 (at most 20)")

    # Drawing the permutations happens once, so it must not be scaled up with the centres.
    lights = [light(learners[2], centres) for centres in ([0], np.arange(0, N_CENTRES, 100))]
    once, spent = (seconds(partial(mv.searchlight_test, one, brain, n_permutations=1000)) for one in lights)
    print(f"1,000 permutations of an LDA searchlight: {once + (spent - once) * 100:,.0f} s, from every 100th centre")


if __name__ == "__main__":
    main()
