"""What ordinary scripts do with files. It runs in an empty folder, under NumPy or under Shale."""

import csv
import fcntl
import gzip
import importlib
import io
import json
import logging.handlers
import os
import pickle
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from pathlib import Path

import numpy

np = importlib.import_module(sys.argv[1])


def drift():
    """Hold some ranks up, so that each leads at times."""
    time.sleep(os.urandom(1)[0] % 3 * 0.01)


def appending():
    for step in range(5):
        drift()
        with open("run.log", "a") as log:
            print(step, float(np.ones(4).sum()), file=log)
        assert len(Path("run.log").read_text().splitlines()) == step + 1


def table_between_header_and_footer():
    table = np.arange(3000.0).reshape(-1, 3)
    for name, save, rows in ("a", np.savetxt, table), ("b", numpy.savetxt, numpy.asarray(table)):
        with open(name, "w") as file:
            file.write("# header\n")
            save(file, rows)
            drift()
            file.write("# footer\n")
        assert float(np.loadtxt(name).sum()) == numpy.loadtxt(name).sum() == 4498500
    with open("a", "r+") as file:
        assert np.loadtxt(file, skiprows=1, max_rows=len(table)).shape == table.shape
        assert file.read() == "# footer\n"


def formats():
    with open("t.csv", "w", newline="") as file:
        csv.writer(file).writerows([["a", "b"], [1, "é"]])
    with open("t.json", "x") as file:
        json.dump({"mean": float(np.arange(5).mean())}, file)
    Path("t.pickle").write_bytes(pickle.dumps([1, 2]))
    for _ in range(2):
        with open("t.utf16", "a", encoding="utf-16") as file:
            file.write("line\n")
    assert json.loads(Path("t.json").read_text()) == {"mean": 2}


def archives():
    for word in "one", "two":
        with gzip.open("t.gz", "at") as file:
            file.write(word)
        with zipfile.ZipFile("t.zip", "a") as archive:
            archive.writestr(word, word * 1000)
    with tarfile.open("t.tar", "w") as archive:
        archive.add("t.gz")
    with gzip.open("t.gz") as file, zipfile.ZipFile("t.zip") as zipped:
        assert (file.read(), zipped.namelist()) == (b"onetwo", ["one", "two"])
    with tarfile.open("t.tar") as archive:
        assert archive.getnames() == ["t.gz"]
    for name in "t.gz", "t.zip", "t.tar":  # they hold the time
        os.remove(name)


def numpys_own_writers():
    host = numpy.arange(1000.0)
    numpy.save("a.npy", host)
    numpy.savez("a.npz", host=host)
    for module, a in (numpy, host), (np, np.asarray(host)):
        with open("frames.bin", "ab") as file:
            for _ in range(3):
                file.write(b"12345678")
                a.tofile(file)
        with open("b.npy", "wb") as file:
            module.save(file, a)
        assert numpy.load("b.npy").sum() == 499500
    assert numpy.fromfile("frames.bin").size == 6006
    assert numpy.load("a.npy").sum() == numpy.load("a.npz")["host"].sum() == 499500
    os.remove("a.npz")


def logs():
    logger = logging.getLogger("habits")
    handlers = [
        logging.FileHandler("plain.log"),
        logging.handlers.RotatingFileHandler("rotated.log", maxBytes=30, backupCount=2),
        logging.handlers.WatchedFileHandler("watched.log"),
    ]
    for handler in handlers:
        logger.addHandler(handler)
    for step in range(12):
        drift()
        logger.warning("step %d", step)
    assert len(Path("plain.log").read_text().splitlines()) == 12  # while it is open


def folders():
    for _ in range(3):
        drift()
        if os.path.exists("out"):
            shutil.rmtree("out")
        drift()
        os.mkdir("out")
        Path("out/a/b").mkdir(parents=True)
        Path("out/a/x").touch(exist_ok=False)
        os.rename("out/a/x", "out/y")
        shutil.copy("out/y", "out/a")
        shutil.move("out/y", "out/z")
        Path("out/link").symlink_to("z")
        shutil.copytree("out/a", "out/c")
        drift()
        assert sorted(os.listdir("out")) == ["a", "c", "link", "z"]
        Path("out/c/y").unlink()
        os.rmdir("out/c/b")


def errors_reach_all_ranks():
    Path("there").touch()
    attempts = [
        (FileExistsError, open, "there", "x"),
        (FileExistsError, os.mkdir, "there"),
        (FileNotFoundError, open, "absent/file", "w"),
        (FileNotFoundError, os.remove, "absent"),
    ]
    for kind, function, *arguments in attempts:
        try:
            function(*arguments)
        except kind as error:
            assert error.filename == arguments[0]
        else:
            raise AssertionError(arguments)


def counter():
    Path("count").write_text("0")
    for _ in range(4):
        drift()
        Path("count").write_text(str(int(Path("count").read_text()) + 1))
        with open("count", "r+") as file:
            count = int(file.read())
            file.seek(0)
            file.write(str(count + 10))
            file.truncate()
    with open("count", "a+") as file:
        file.write("!")
        file.seek(0)
        assert (file.read(), file.tell()) == ("44!", 3)


def header_only_in_an_empty_file():
    for _ in range(3):
        with open("rows", "a") as file:
            if file.tell() == 0:
                file.write("header\n")
            file.write("row\n")
            file.flush()
            assert os.path.getsize("rows") == os.fstat(file.fileno()).st_size == file.tell()


def replacing_safely():
    with open("state.tmp", "w") as file:
        file.write("first")
        file.flush()
        os.fsync(file.fileno())
    os.replace("state.tmp", "state")
    assert Path("state").read_text() == "first"
    with tempfile.NamedTemporaryFile("w", dir=".", delete=False) as file:
        file.write("second")
    os.replace(file.name, "state")
    assert Path("state").read_text() == "second"


def temporary_files():
    with tempfile.TemporaryFile("w+") as file:
        file.write("mine")
        file.seek(0)
        assert file.read() == "mine"
    for file in tempfile.TemporaryFile("w+"), io.StringIO():
        np.savetxt(file, np.arange(3), fmt="%d")
        file.seek(0)
        assert file.read() == "0\n1\n2\n"
    with tempfile.TemporaryDirectory(dir=".") as folder:
        os.mkdir(f"{folder}/inner")
        Path(folder, "inner", "pid").write_text(str(os.getpid()))
        assert Path(folder, "inner", "pid").read_text() == str(os.getpid())
    own = Path(f"scratch-{os.getpid()}")
    own.write_text(own.name)
    assert own.read_text() == own.name
    own.unlink()


def locks_and_descriptors():
    for _ in range(2):
        with open("lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            descriptor = os.open("raw", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
            os.write(descriptor, b"raw\n")
            with os.fdopen(descriptor, "a") as file:
                file.write("wrapped\n")
        with open("child", "a") as file:
            subprocess.run(["echo", "child"], stdout=file, check=True)


def never_closed():
    global kept
    kept = open("kept", "a")
    kept.write("to the end\n")
    open("dropped", "a").write("at once\n")


HABITS = [
    appending, table_between_header_and_footer, formats, archives, numpys_own_writers, logs,
    folders, errors_reach_all_ranks, counter, header_only_in_an_empty_file, replacing_safely,
    temporary_files, locks_and_descriptors, never_closed,
]  # fmt: skip

for habit in HABITS:
    os.mkdir(habit.__name__)
    os.chdir(habit.__name__)
    habit()
    os.chdir("..")
