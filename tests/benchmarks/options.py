"""What each ordinary option costs beside the plain job: python -m tests.benchmarks.options [PATTERN] [--size wide]

An analysis takes a `Study`, and returns the work to time. "!" marks an option that costs over three times as much.
"""

import argparse
import re
import time
import warnings
from functools import partial
from typing import Any, NamedTuple

import nibabel as nib
import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_score
from threadpoolctl import threadpool_limits

import mvpa_nest as mv
from tests.benchmarks.survey_around import command, file

MOST_COST = 3
SECONDS_TO_REPEAT, MOST_REPEATS = 0.25, 3
SIZES = {"small": {}, "wide": {"n_slices": 60}, "tall": {"n_samples": 960}}
# As a file of candidates names them.
LEARNERS = {
    "ridge": ("RidgeClf", {"alpha": 100}),
    "lda": ("LDA", {"shrinkage": 0.5}),
    "svm": ("LinearCSVMC", {}),
    "gnb": ("GNB", {}),
    "logistic": ("LogisticClf", {}),
}
OPTIONS = {
    "metric": {"metric": "roc_auc"},
    "scaling": {"is_scaled": True},
    "confounds": {"confounds": ("motion",)},
    "selection": {"n_selected": 5},
    "weights": {"class_weight": "balanced", "is_unequal": True},
    "unequal": {"is_unequal": True},
    "classes": {"n_classes": 4},
    "chunks": {"n_chunks": 24},
    "regression": {"n_classes": 0},
    "float32": {"dtype": np.float32},
}


class Study(NamedTuple):
    """The plain job, unless an option says otherwise. A slice has 7 x 7 voxels, and no classes mean a regression."""

    learner_name: str
    n_samples: int = 96
    n_slices: int = 6
    metric: str | None = None
    is_scaled: bool = False
    confounds: tuple[str, ...] = ()
    n_selected: int = 0
    class_weight: str | None = None
    is_unequal: bool = False
    n_classes: int = 2
    n_chunks: int = 8
    dtype: Any = np.float64

    def arrays(self, seed=0):
        """The volumes, the targets and the chunks."""
        random = np.random.default_rng(seed)
        volumes = random.standard_normal((self.n_samples, self.n_slices, 7, 7)).astype(self.dtype)
        chunks = np.arange(self.n_samples) * self.n_chunks // self.n_samples
        if not self.n_classes:
            return volumes, random.standard_normal(self.n_samples), chunks
        ranks = np.concatenate([random.permutation(size) for size in np.bincount(chunks)])
        return volumes, ranks % 4 // 3 if self.is_unequal else ranks % self.n_classes, chunks

    def with_confounds(self, ds):
        ds.sa["motion"] = np.random.default_rng(99).standard_normal(len(ds))
        return ds.declare(confounds=self.confounds) if self.confounds else ds

    def dataset(self, seed=0):
        return self.with_confounds(mv.dataset_wizard(*self.arrays(seed), space="voxel_indices"))

    def atlas(self):
        return np.arange(49 * self.n_slices) // 49 + 1

    def candidate(self):
        name, parameters = LEARNERS[self.learner_name] if self.n_classes else ("RidgeReg", {"lm": 10})
        return name, parameters | ({"class_weight": self.class_weight} if self.class_weight else {})

    def learner(self):
        name, parameters = self.candidate()
        learner = getattr(mv, name)(**parameters)
        if self.is_scaled:
            return mv.MappedClassifier(learner, mv.ZScoreMapper(chunks_attr=None))
        return mv.best_features(learner, self.n_selected) if self.n_selected else learner

    def errorfx(self):
        return self.metric or (mv.mean_fnr if self.n_classes else mv.rms_error)


# Python and scikit-learn's interface


def searchlight(study):
    measure = mv.CrossValidation(study.learner(), errorfx=study.errorfx())
    return partial(mv.sphere_searchlight(measure, radius=2, n_jobs=1), study.dataset())


def permutations(study):
    return partial(mv.permutation_test, study.learner(), study.dataset(), None, study.errorfx(), 200, n_jobs=1)


def nested(study):
    return partial(mv.nested_cv, study.dataset(), [study.learner(), study.learner()], errorfx=study.errorfx(), n_jobs=1)


def regions(study):
    subjects = {subject: study.dataset(subject) for subject in range(3)}
    return partial(mv.decode_study, subjects, [study.learner()], study.atlas(), errorfx=study.errorfx(), n_jobs=1)


def over_time(study, **options):
    """The slices are the channels, five to each."""
    volumes, targets, chunks = study._replace(n_slices=5 * study.n_slices).arrays()
    ds = study.with_confounds(mv.epochs_dataset(volumes.reshape(len(volumes), -1, 49), targets, chunks))
    learner = study._replace(is_scaled=False).learner()
    return partial(mv.decode_time, ds, learner, errorfx=study.errorfx(), scale=study.is_scaled, n_jobs=1, **options)


def generalization(study):
    return over_time(study, generalize=True)


def scikit_learn(study):
    ds, scoring = study.dataset(), study.metric
    folds = {"groups": ds.chunks, "cv": mv.NFoldPartitioner(), "error_score": "raise"}
    return partial(cross_val_score, study.learner(), ds.samples, ds.targets, scoring=scoring, **folds)


def group_inputs(study):
    """A map for every fourth sample. Classes are groups of subjects, and a confound is a covariate."""
    volumes, targets, _ = study._replace(n_samples=study.n_samples // 4, n_slices=10 * study.n_slices).arrays()
    ages = np.random.default_rng(0).uniform(20, 60, len(volumes))
    groups = np.where(np.arange(len(volumes)) % (4 if study.is_unequal else 2), "control", "patient")
    effect = groups if study.n_classes else targets
    return volumes, pd.DataFrame({"participant_id": range(len(volumes)), "effect": effect, "motion": ages})


def group(study):
    volumes, people = group_inputs(study)
    maps = mv.dataset_wizard(volumes, space="voxel_indices")
    maps = {subject: maps[subject] for subject in range(len(maps))}
    return partial(mv.group_test, maps, people, "effect", study.confounds, n_permutations=100, n_jobs=1)


def rsa_inputs(study):
    """Twice the classes are the conditions, each at least once in a chunk."""
    n_conditions = 2 * study.n_classes
    study = study._replace(n_classes=n_conditions, is_unequal=False, n_samples=study.n_samples + 8 * study.is_unequal)
    models = np.random.default_rng(0).random((2, n_conditions * (n_conditions - 1) // 2))
    return study, models, range(n_conditions), "spearman" if study.metric else "pearson"


def rsa(study):
    study, models, conditions, comparison = rsa_inputs(study)
    subjects = [study.dataset(subject) for subject in range(6)]
    options = {"atlas": study.atlas(), "comparison": comparison, "noise": "diag" if study.is_scaled else "none"}
    return partial(mv.compare_models, subjects, dict(enumerate(models)), conditions, n_jobs=1, **options)


def stimuli(study):
    return np.random.default_rng(1).standard_normal((study.n_samples, 40))


def encoding(study):
    return partial(mv.encoding_cv, stimuli(study), study.dataset(), scale=study.is_scaled, n_jobs=1)


# Commands


def run_command(name, *words):
    return partial(command, name, *words, "--jobs", 1, "--overwrite", "--out", file(name))


def saved(study):
    mv.h5save(file("study.h5"), study.dataset())
    return file("study.h5")


def decoding_command(name, study, *words):
    learner, parameters = study.candidate()
    entry = {"learner": learner, **parameters, **({"best_features": study.n_selected} if study.n_selected else {})}
    file("candidates.toml").write_text("[[candidate]]\n" + "".join(f"{key} = {entry[key]!r}\n" for key in entry))
    metric = ("--metric", "roc-auc") if study.metric else ()
    return run_command(name, saved(study), "--candidates", file("candidates.toml"), *metric, *words)


def decode_command(study):
    return decoding_command("decode", study, "--permutations", 200)


def searchlight_command(study):
    return decoding_command("searchlight", study)


def group_command(study):
    volumes, people = group_inputs(study)
    people.to_csv(file("people.csv"), index=False)

    paths = [file(f"sub-{subject}.nii") for subject in people.participant_id]
    for volume, path in zip(volumes, paths, strict=True):
        nib.Nifti1Image(volume, np.eye(4)).to_filename(path)
    design = ("--participants", file("people.csv"), "--effect", "effect")
    covariates = ("--covariates", *study.confounds) if study.confounds else ()
    return run_command("group", *paths, *design, *covariates, "--permutations", 100)


def rsa_command(study):
    study, models, conditions, comparison = rsa_inputs(study)
    np.save(file("model.npy"), models[0])
    choices = ("--comparison", comparison, "--noise", "diag" if study.is_scaled else "none")
    return run_command("rsa", saved(study), "--models", file("model.npy"), "--conditions", *conditions, *choices)


def encode_command(study):
    np.save(file("stimuli.npy"), stimuli(study))
    scaling = "--scale" if study.is_scaled else "--no-scale"
    return run_command("encode", saved(study), "--features", file("stimuli.npy"), scaling)


def all_but(*absent):
    return [option for option in OPTIONS if option not in absent]


OF_GROUPS = ["confounds", "unequal", "regression", "float32"]
OF_RSA = ["metric", "scaling", "unequal", "classes", "chunks", "float32"]
OF_ENCODING = ["scaling", "chunks", "float32"]
# For each analysis, its learners and the options that it has.
GRID = {
    searchlight: (LEARNERS, OPTIONS),
    permutations: (LEARNERS, OPTIONS),
    nested: (LEARNERS, OPTIONS),
    regions: (LEARNERS, OPTIONS),
    over_time: (LEARNERS, OPTIONS),
    generalization: (["ridge", "lda"], OPTIONS),
    scikit_learn: (LEARNERS, all_but("confounds")),  # arrays bring no attributes
    group: ([""], OF_GROUPS),
    rsa: ([""], OF_RSA),
    encoding: ([""], OF_ENCODING),
    decode_command: (["ridge"], all_but("scaling")),
    searchlight_command: (["ridge"], all_but("scaling")),
    group_command: ([""], OF_GROUPS),
    rsa_command: ([""], OF_RSA),
    encode_command: ([""], OF_ENCODING),
}


def suits(option, learner_name):
    """Of these learners only ridge has a regression, and some weigh classes by their priors alone."""
    if option == "regression":
        return learner_name in ("ridge", "")
    return option != "weights" or hasattr(Study(learner_name).learner(), "class_weight")


def seconds(work, expected=0.0):
    """The least of a few runs. One that takes far longer than `expected` may have loaded kernels, and is repeated."""
    times = []
    while len(times) < MOST_REPEATS and (
        sum(times) < SECONDS_TO_REPEAT or (len(times) == 1 and times[0] > MOST_COST * expected)
    ):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def cross(pattern="", size="small"):
    """Print a line for each analysis and learner. Return what the options that match cost beside the plain job."""
    costs = {}
    for analysis, (learner_names, options) in GRID.items():
        for learner_name in learner_names:
            title = f"options: {analysis.__name__} {learner_name}".strip()
            wanted = [name for name in options if suits(name, learner_name) and re.search(pattern, f"{title} {name}")]
            if not wanted:
                continue

            study = Study(learner_name, **SIZES[size])
            plain = seconds(analysis(study))
            row = {name: seconds(analysis(study._replace(**OPTIONS[name])), plain) / plain for name in wanted}

            cells = [f"{name} {cost:.1f}{'!' * (cost > MOST_COST)}" for name, cost in row.items()]
            print(f"{title:36}{plain:7.3f} s  {', '.join(cells)}", flush=True)
            costs |= {f"{title} {name}": cost for name, cost in row.items()}
    return costs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help='a regular expression, such as "nested gnb confounds"')
    parser.add_argument("--size", choices=SIZES, default="small", help="or ten times the voxels, or the samples")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        cross(options.pattern, options.size)


if __name__ == "__main__":
    main()
