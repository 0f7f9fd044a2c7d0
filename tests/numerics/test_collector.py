"""A quick exit loses nothing that Python's ordinary one would have written."""

import gc
import gzip
import subprocess
import sys
from pathlib import Path

import h5py
import pytest

from mvpa_nest.numerics.collector import MANY_OBJECTS, importing

OPENING = """
import atexit, gc, sys
path = sys.argv[1]
late = []
atexit.register(lambda: [step() for step in late])
import numpy, mvpa_nest.numerics.collector

class Cycle:
    def __init__(self, content=None):
        self.itself, self.content = self, content
"""
LEFT_UNFINISHED = {
    "variable": "file = open(path, 'w'); file.write('kept')",
    "cycle": "cycle = Cycle(open(path, 'w'))\ncycle.content.write('kept')",
    "class": "Cycle.file = open(path, 'wb'); Cycle.file.write(b'kept')",
    "finalizer": """
import os
descriptor = os.open(path, os.O_WRONLY | os.O_CREAT)
Cycle.__del__ = lambda self, write=os.write, descriptor=descriptor: write(descriptor, b'kept')
cycle = Cycle()
""",
    "generator": """
import os
def steps(descriptor, write=os.write):
    try:
        yield
    finally:
        write(descriptor, b'kept')
cycle = Cycle(steps(os.open(path, os.O_WRONLY | os.O_CREAT)))
next(cycle.content)
""",
    "later handler": """
def log():
    global file
    file = open(path, 'w')
    return file.write('kept')
late.append(log)
""",
    "cycle in a later handler": """
def log():
    Cycle.file = open(path, 'w')
    Cycle.file.write('kept')
late.append(log)
""",
}


def run(code, path):
    command = [sys.executable, "-c", OPENING + code, path]
    process = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True)
    assert "Traceback" not in process.stderr
    return process.stdout


@pytest.mark.parametrize("case", LEFT_UNFINISHED)
def test_output_that_waits_for_the_exit_is_written(case, tmp_path):
    run(LEFT_UNFINISHED[case], tmp_path / "output")

    assert (tmp_path / "output").read_text() == "kept"


def test_files_that_libraries_hold_open_are_completed(tmp_path):
    run("import h5py; cycle = Cycle(h5py.File(path, 'w')); cycle.content['x'] = 7", tmp_path / "file.h5")
    run("import gzip; file = gzip.open(path, 'wb'); file.write(b'kept')", tmp_path / "file.gz")

    with h5py.File(tmp_path / "file.h5") as file:
        assert file["x"][()] == 7
    assert gzip.decompress((tmp_path / "file.gz").read_bytes()) == b"kept"


def test_an_open_database_takes_in_its_log(tmp_path):
    code = """
import sqlite3
database = sqlite3.connect(path)
database.executescript('pragma journal_mode=wal; create table errors(error); insert into errors values(0.5)')
"""
    run(code, tmp_path / "errors.db")

    assert [path.name for path in tmp_path.iterdir()] == ["errors.db"]


def test_an_analysis_that_leaves_nothing_unfinished_exits_without_a_search(tmp_path):
    code = """
from mvpa_nest.suite import *
h5save(path, CrossValidation(GNB())(normal_feature_dataset()))
unread = open(path, 'rb')

import os, weakref
released = set()  # when the modules are emptied
tell = lambda _, count=gc.get_freeze_count, write=os.write: write(1, b'%r' % (count() > 10_000))
watch = weakref.ref(released, tell)
"""
    assert run(code, tmp_path / "errors.h5").split() == ["True"]


def test_imports_leave_frozen_what_the_program_froze():
    gc.freeze()
    try:
        with importing():
            made = [[] for _ in range(2 * MANY_OBJECTS)]
        assert gc.get_freeze_count() > 0
        assert any(found is made for found in gc.get_objects())
    finally:
        gc.unfreeze()
