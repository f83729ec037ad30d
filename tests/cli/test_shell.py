import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

import ridgecli
from ridgecli.options import COMMANDS
from tests.helpers import COMMAND, ENVIRONMENT, SAMPLES, SIX_ROWS, mixed_frame, run, run_json

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and terminals")
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": ENVIRONMENT}


@pytest.fixture
def model(write, tmp_path):
    ridgecli.fit(write(SIX_ROWS), lam=0.25).save(tmp_path / "model.json")
    return tmp_path / "model.json"


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_has_an_example(command):
    assert f"Example: ridgecli {command}" in run(command, "-h").stdout


def test_version_and_completion():
    assert run("--version").stdout == f"ridgecli {ridgecli.__version__}\n"
    completion = {"_RIDGECLI_COMPLETE": "complete_bash", "COMP_WORDS": "ridgecli fit --la", "COMP_CWORD": "2"}
    assert run(env=completion).stdout.split() == ["--lam"]


def test_dropout_converts_without_data_and_fits_with_a_pipe():
    assert run_json("dropout", "--p", 0.2)[0]["penalty"]["lam"] == 0.25
    assert run_json("dropout", "--p", 0.2, stdin=SIX_ROWS)[0]["simulation"]["gap"] < 0.01


@pytest.mark.parametrize("arguments", [("fit", "--cv", 3), ("dropout", "--p", 0.3, "--draws", 2)])
def test_a_file_a_pipe_and_any_thread_count_print_the_same_bytes(arguments, write):
    path, arguments = write(mixed_frame(0, 70_000)), (*arguments, "--format", "json")
    outputs = {run(*arguments, path, "--threads", 1).stdout, run(*arguments, path, "--threads", 5).stdout}
    assert outputs == {run(*arguments, stdin=path.read_bytes()).stdout} != {""}


def test_errors_have_their_exit_code_and_no_output():
    for arguments, code in ((["--lam", -1], 2), (["--method", "lasso"], 2), (["--nope"], 2), (["--target", "z"], 1)):
        done = run("fit", *arguments, stdin=SIX_ROWS)
        assert (done.returncode, done.stdout, bool(done.stderr)) == (code, "", True)


def test_notes_go_to_stderr_unless_quiet():
    noisy, quiet = run("fit", SAMPLES / "houses.csv"), run("fit", SAMPLES / "houses.csv", "-q")
    assert (noisy.stdout, noisy.stderr.startswith("note:"), quiet.stderr) == (quiet.stdout, True, "")


def test_an_input_is_never_overwritten(write, tmp_path):
    path = write(SIX_ROWS)
    (tmp_path / "link").symlink_to(path)
    assert run("fit", path, "--save", tmp_path / "link").returncode == 2
    with path.open() as redirected:
        assert (
            subprocess.run(
                [*COMMAND, "fit", "-o", path], stdin=redirected, capture_output=True, env=ENVIRONMENT
            ).returncode
            == 2
        )
    assert path.read_text() == SIX_ROWS


def test_a_late_fault_leaves_the_earlier_output(model, write):
    earlier = write("earlier")
    done = run("predict", model, "-o", earlier, stdin="a,b\n" + "1,2\n" * 600_000 + "1,x\n")
    assert (done.returncode, "line 600002" in done.stderr, earlier.read_text()) == (1, True, "earlier")


def test_predict_keeps_columns_as_typed_and_gives_a_row_for_every_row(model):
    done = run("predict", model, "--keep", "zip,note", stdin='note,b,zip,a\n"x, ""y""",,007,5\n=1+1,,-1.50,\n,,,\n')
    kept, predictions = zip(*(row.rsplit(",", 1) for row in done.stdout.splitlines()), strict=True)
    assert kept == ("zip,note", '007,"x, ""y"""', "-1.50,'=1+1", ",")
    assert list(map(float, predictions[1:])) == pytest.approx([10.4, 8, 8])


def test_show_prints_what_fit_printed_and_score_its_error(tmp_path):
    fitted = run("fit", SAMPLES / "houses.csv", "--save", model := tmp_path / "m.json")
    assert run("show", model).stdout == fitted.stdout
    assert run_json("score", model, SAMPLES / "houses.csv", "--missing", "mean")[0]["rmse"] == pytest.approx(
        run_json("show", model)[0]["fit"]["rmse"]
    )


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_gets_one_message():
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*COMMAND, "fit", SAMPLES / "data.csv"], **PIPES | {"stdout": full})
    assert (done.returncode, done.stderr) == (1, b"error: cannot write the result: No space left on device\n")


@posix
def test_a_closed_pipe_is_silent(model, write):
    with subprocess.Popen([*COMMAND, "predict", model, write("a,b\n" + "1,2\n" * 300_000)], **PIPES) as process:
        assert process.stdout.readline() == b"prediction\n"
        process.stdout.close()
        assert (process.wait(30), process.stderr.read()) == (141, b"")


@posix
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"])
def test_a_signal_is_silent_and_leaves_nothing(stop, model, tmp_path):
    (folder := tmp_path / "out").mkdir()
    number = getattr(signal, stop)
    heeded = {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    with subprocess.Popen([*COMMAND, "predict", model, "-o", folder / "p.csv"], **PIPES, **heeded) as process:
        while not os.listdir(folder) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        assert (process.wait(30), process.stderr.read(), os.listdir(folder)) == (128 + number, b"", [])


@posix
def test_a_terminal_is_not_waited_for_and_gets_colour_unless_told_not_to():
    for environment, coloured in (({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False)):
        screen, terminal = os.openpty()
        done = subprocess.run(
            [*COMMAND, "fit"], stdin=terminal, stderr=terminal, env=ENVIRONMENT | environment, timeout=30
        )
        shown = os.read(screen, 1000)
        os.close(screen), os.close(terminal)
        assert (done.returncode, b"is a terminal" in shown, b"\x1b" in shown) == (2, True, coloured)


@pytest.mark.parametrize("form", ["table", "csv"])
def test_a_plain_fit_imports_no_heavy_library(form):
    imported = run("fit", SAMPLES / "houses.csv", "--format", form, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    modules = {row.rpartition("|")[2].strip() for row in imported.splitlines()}
    assert "numpy" in modules
    assert not modules & {"pandas", "scipy", "matplotlib", "dask", "distributed", "plotext"}


@posix
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "link"])
@pytest.mark.parametrize("mode", ["ab", "r+b"])
def test_an_open_descriptor_is_written_where_it_stands(name, mode, model, write, tmp_path):
    (tmp_path / "link").symlink_to("/dev/stdout")
    with (log := write("earlier\n")).open(mode, buffering=0) as file:
        file.seek(0, os.SEEK_END)
        subprocess.run([*COMMAND, "show", model, "-o", name], **PIPES | {"stdout": file}, cwd=tmp_path, check=True)
        file.write(b"later\n")
    assert log.read_text() == f"earlier\n{run('show', model).stdout}later\n"


@posix
@pytest.mark.parametrize("option", ["--output", "--save"])
def test_a_write_protected_file_is_refused(option, write):
    (kept := write("precious")).chmod(0o444)
    # Root may write to anything, unless it gives up that right.
    unprivileged = (
        ["setpriv", "--bounding-set", "-dac_override", "--inh-caps", "-dac_override"] if os.getuid() == 0 else []
    )
    if unprivileged and not shutil.which("setpriv"):
        pytest.skip("root cannot be kept from writing here")
    done = subprocess.run([*unprivileged, *COMMAND, "fit", SAMPLES / "data.csv", option, kept], **PIPES)
    assert (done.returncode, b"cannot write" in done.stderr, kept.read_text()) == (1, True, "precious")


@pytest.mark.parametrize("change", ["cut ahead", "cut behind", "rewritten", "grown"])
def test_a_file_that_changes_while_it_is_read_is_refused_unless_it_only_grew(change, write):
    path = write(text := SIX_ROWS + "7,60,15\n" * 400_000)
    os.utime(path, (0, 0))
    contents = {"cut ahead": text[:-8000], "cut behind": SIX_ROWS, "rewritten": text.replace("7", "8")}
    contents = [contents.get(change, text + "8,80,16\n")]

    def interfere(read, total):
        if read > 1_500_000 and contents:
            path.write_text(contents.pop())

    if change == "grown":
        assert ridgecli.fit(path, lam=1, progress=interfere).fits[0].rows == 400_007
    else:
        with pytest.raises(ridgecli.DataError, match="changed while"):
            ridgecli.fit(path, lam=1, progress=interfere)
