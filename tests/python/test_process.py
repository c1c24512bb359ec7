"""The package among threads, signals, forks and pipes, and with no other package."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import measurand as md
import pytest

COMMAND = [sys.executable, "-m", "measurand"]
# Each would run for many minutes.
ENDLESS = {
    "resampling": "md.text(predictions=texts * 100, references=texts[::-1] * 100, metrics='rouge',"
    " resamples=10**6, by=list(range(50)) * 200)",
    "text": "md.text(predictions=[long * 100] * 20000, references=[long[::-1] * 100] * 20000,"
    " metrics='cer')",
    "model": "md.perplexity([long] * 20000, model=MODELS + '/gpt2', stride=1)",
}


def test_nothing_else_is_needed_or_imported(python):
    program = f"""
import sys
sys.path.append({str(Path(md.__file__).parents[1])!r})
import measurand as md
print(sorted({{"numpy", "pandas", "json", "dataclasses", "inspect"}} & set(sys.modules)))
sys.modules["numpy"] = None
print(md.classify([1, 0], [1, 1], items=True).per_item()["correct"])
print(round(md.perplexity(logits=[[0, 0, 0]], targets=[2], shift=False)["perplexity"].value, 6))
"""
    assert python(program, "-S").splitlines() == ["[]", "[1, 0]", "3.0"]


@pytest.mark.parametrize("work", ENDLESS)
def test_another_thread_runs_and_can_interrupt(python, models, work):
    program = f"""
import os, signal, threading
import measurand as md
signal.signal(signal.SIGINT, signal.default_int_handler)
MODELS = {str(models)!r}
texts = [" ".join(str(n * k % 17) for k in range(n % 9 + 3)) for n in range(100)]
long = " ".join(texts)
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    {ENDLESS[work]}
except KeyboardInterrupt:
    print(md.classify([0, 1], [0, 0])["accuracy"].value)
"""
    assert python(program) == "0.5"


def test_use_after_fork(python, models):
    program = f"""
import multiprocessing
import measurand as md
texts = ["the red boat left %d" % n for n in range(600)]
decoder, encoder = md.load_model({str(models / "gpt2")!r}), md.load_model({str(models / "bert")!r}, layer=1)
def work(_):
    reports = [
        md.classify([0, 1, 1] * 20000, score=[0.2, 0.1, 0.9] * 20000, resamples=50),
        md.classify([0, 1, 2] * 200000, [0, 1, 1] * 200000),
        md.text(predictions=texts * 4, references=texts[::-1] * 4, metrics="bleu,wer"),
        md.text(predictions=texts[:9], references=texts[1:10], metrics="bertscore", model=encoder),
        md.perplexity(texts[:9], model=[decoder, md.ngram(texts)]),
    ]
    return [(report.scores(), len(report.render("html"))) for report in reports]
expected = work(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(work, range(2)) == [expected] * 2)
"""
    assert python(program) == "True"


@pytest.mark.parametrize(("gate", "status"), [("f1>0.5", 0), ("f1>0.9", 1), ("f1", 2)])
def test_the_command_and_its_exit_status(gate, status):
    arguments = ["classify", "--counts", "tp=3,fp=1,fn=1,tn=3", "-b", "--require", gate]
    done = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (status, "0.75\n" if status < 2 else "")


def test_the_command_ends_quietly_at_a_closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    arguments = ["classify", "--counts", "tp=3,fp=1,fn=1,tn=3"]
    done = subprocess.run(
        [*COMMAND, *arguments], stdout=writer, stderr=subprocess.PIPE, check=False
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_ctrl_c_ends_the_command(tmp_path):
    os.mkfifo(tmp_path / "labels.csv")
    # A child would inherit an ignored SIGINT, as under nohup, but not a handler.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    command = subprocess.Popen(
        [*COMMAND, "classify", tmp_path / "labels.csv"], stderr=subprocess.PIPE
    )
    signal.signal(signal.SIGINT, before)
    # Opening returns once the command is reading.
    with open(tmp_path / "labels.csv", "w"):
        command.send_signal(signal.SIGINT)
        assert command.communicate(timeout=60)[1] == b""
    assert command.returncode == -signal.SIGINT


def test_the_stubs_match_the_native_module(tmp_path):
    stubtest = [sys.executable, "-m", "mypy.stubtest", "measurand._native"]
    (tmp_path / "mypy.ini").write_text("[mypy]\nfollow_imports = silent\n")
    done = subprocess.run(
        [*stubtest, "--mypy-config-file", "mypy.ini"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout
    assert (Path(md.__file__).parent / "py.typed").exists()
