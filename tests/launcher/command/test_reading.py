"""Which loops `shale run` takes under default settings, and that nothing else notices."""

import os
import textwrap

from jobs import run, shale

SWEEP = """
import shale.numpy as np

def sweep(u):
    for i in range(1, len(u)):
        u[i] += 0.5 * u[i - 1]
    return u
"""
COUNT = "print(shale.stats()['loop_runs'])"


def job(folder, script, *options, ranks=3, status=0, **modules):
    for name, text in {"script": script, **modules}.items():
        (folder / f"{name}.py").write_text(textwrap.dedent(text))
    return shale("run", *options, "script.py", ranks=ranks, cwd=folder, status=status)


def test_hot_loops_of_the_script_and_its_modules_are_taken(tmp_path):
    script = f"""
        import shale, shale.numpy as np, solver
        u = np.ones(3000)
        for i in range(3):
            u[i] = 0
        {COUNT}
        for i in range(3000):
            u[i] += i % 2
        print(round(float(solver.sweep(u)[-1]), 6))
        {COUNT}
        """
    assert job(tmp_path, script, solver=SWEEP).stdout.split() == ["0", "3.333333", "2"]
    assert job(tmp_path, script, "--loops", "0").stdout.split() == ["0", "3.333333", "0"]


def test_explain_gives_the_line_and_the_reason(tmp_path):
    script = """\
        import shale.numpy as np
        u = np.ones((90, 1500))
        for step in range(90):
            for i in range(1, 1500):
                u[step, i] += u[step, i - 1]
            print(step)
        """
    said = job(tmp_path, script, "--explain").stderr
    assert said.count("loop at script.py:3 stays with Python: line 6 calls print") == 1
    assert "loop at script.py:4: one kernel" in said
    assert "writes float64 (90, 1500)" in said


def test_a_long_loop_that_comes_back_waits_for_its_compiler(tmp_path):
    slow = tmp_path / "cc"
    slow.write_text('#!/bin/sh\nuntil [ -e gate ]; do sleep 0.05; done\nexec cc "$@"\n')
    slow.chmod(0o755)
    script = f"""
        import pathlib, shale
        {textwrap.indent(SWEEP, "        ")}
        u = np.asarray([0.0] * 150_000)
        for call in "first", "second":
            sweep(u)
            print(shale.stats()["kernels_compiled"])
            pathlib.Path("gate").touch()
        """
    done = job(tmp_path, script, "--cc", slow, "--cache-dir", tmp_path / "cache")
    assert done.stdout.split() == ["0", "1"]


def test_a_traceback_has_the_line_that_failed(tmp_path):
    script = """\
        import shale.numpy as np
        u = np.ones(900)
        for i in range(2000):
            x = u[i - 1] * 2
            u[i] = x
        """
    said = job(tmp_path, script, status=1).stderr
    assert "line 5, in <module>" in said
    assert "index 900 is out of bounds" in said


def test_a_signal_handler_can_end_a_loop(tmp_path):
    script = f"""
        import signal, shale, shale.numpy as np
        running, u = True, np.zeros(8)
        def stop(*_):
            global running
            running = False
        signal.signal(signal.SIGALRM, stop)
        signal.alarm(1)
        while running:
            u[1] += u[0] + 1
        {COUNT}
        """
    assert int(job(tmp_path, script, ranks=1).stdout) > 0


def test_ranks_loop_apart_over_their_own_data(tmp_path):
    script = f"""
        import shale, shale.numpy as np
        {textwrap.indent(SWEEP, "        ")}
        u = shale.shard(np.ones(9000), "x")
        own = u.local
        for _ in range(shale.rank()):
            sweep(own)
        for i in range(2000 * shale.rank()):
            own[i % 9] += len(u) + u.shape[0]
        print(float(sweep(u)[-1]))
        {COUNT}
        """
    assert job(tmp_path, script, "--mesh", "x=3").stdout.split() == ["2.0", "1"]


def test_ranks_read_a_small_array_apart(tmp_path):
    script = """
        import shale, shale.numpy as np
        a, total, seen = np.arange(1000.0), 0.0, []
        for i in range(shale.rank(), 1000, shale.size()):
            total += a[i] * 2
        if shale.rank() == 0:
            for i in range(4000):
                seen.append(a[i % 9] * 2)
        print(total, float(np.ones(10**6).sum()))
        """
    assert job(tmp_path, script, "--explain").stdout.split() == ["333666.0", "1000000.0"]


def test_a_module_keeps_its_loops_wherever_its_code_runs(tmp_path):
    module = """
        import shale.numpy as np
        a = np.zeros(5000)
        for i in range(5000):
            a[i] = i
        """
    script = """
        import runpy, setting, shale.numpy
        globals().update(vars(setting))
        for i in range(5000):
            a[i] = -1.0
        print(a[-1], runpy.run_module("setting")["a"][-1])
        """
    assert job(tmp_path, script, setting=module).stdout.split() == ["-1.0", "4999.0"]


def test_a_function_with_a_loop_goes_to_another_process(tmp_path):
    script = f"""
        import joblib, numpy
        {textwrap.indent(SWEEP, "        ")}
        print(*(u[-1] for u in joblib.Parallel(2)([joblib.delayed(sweep)(numpy.ones(999))])))
        """
    assert job(tmp_path, script, ranks=1).stdout.split() == ["2.0"]


def test_a_compiled_function_needs_no_driver(tmp_path):
    decorated = SWEEP.replace("def sweep", "import shale\n@shale.compile\ndef sweep")
    (tmp_path / "plain.py").write_text(f"{decorated}\nprint(sweep(np.ones(3000))[-1])\n{COUNT}")
    done = run(os.environ["SHALE_PYTHON"], tmp_path / "plain.py", ranks=2)
    assert sorted(done.stdout.split()) == ["1", "1", "2.0", "2.0"]
