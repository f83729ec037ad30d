import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_data"
SHARED_DATA = ROOT.parent / "shared" / "data"
COMMAND = [sys.executable, "-m", "ridgecli"]
ENVIRONMENT = os.environ | {"COLUMNS": "80", "PYTHONPATH": str(ROOT)}
SIX_ROWS = "a,b,y\n1,20,3\n2,10,4\n3,40,8\n4,30,8\n5,70,14\n6,50,11\n"


def run(*arguments, stdin=b"", env=None, **settings):
    data = stdin.encode() if isinstance(stdin, str) else stdin
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(
        command, input=data, capture_output=True, env=ENVIRONMENT | (env or {}), timeout=100, **settings
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    return done


def run_json(*arguments, **settings):
    done = run(*arguments, "--format", "json", **settings)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def estimates(model, number=0):
    fit = model.fits[number]
    return dict(zip(fit.design.names, fit.per_term.estimates.tolist(), strict=True))


def line(model, number=0):
    """The intercept, then the coefficients."""
    return np.append(model.fits[number].intercept, model.fits[number].per_term.estimates)


def arrays(seed, rows=30, columns=4):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))
    y = X @ random.normal(size=columns) + random.normal(size=rows) + 3
    return X * random.uniform(0.2, 5, columns) + random.normal(size=columns), y


def numbers_frame(seed, rows=30, columns=4):
    X, y = arrays(seed, rows, columns)
    return pd.DataFrame(X, columns=[f"x{at}" for at in range(columns)]).assign(y=y)


def mixed_frame(seed, rows=48, gaps=True):
    """Numbers with gaps, two text columns, and a level that occurs once."""
    random, frame = np.random.default_rng(seed), numbers_frame(seed, rows, 3)
    frame.insert(1, "city", random.choice(["Lyon", "Oslo", "Pune"], rows))
    frame.insert(3, "size", [*random.choice(["big", "small"], rows - 1), "rare"])
    frame["y"] += 2 * (frame["city"] == "Oslo")
    for name in ("x0", "x2") if gaps else ():
        frame.loc[random.random(rows) < 0.15, name] = np.nan
    return frame
