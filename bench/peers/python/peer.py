"""Times one peer from file to saved model, then finds the error of that model's best round."""

import resource
import sys
import tempfile
import time

import numpy as np

from adapters import ADAPTERS
from protocol import serve
from reading import read_held_out, read_training
from score import error


def predictions(loss, scores):
    scores = np.asarray(scores, np.float64)
    if loss == "logistic":
        scores = np.column_stack([np.zeros_like(scores), scores])
    if loss in ("logistic", "softmax"):
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)
    return np.exp(scores) if loss in ("poisson", "gamma", "tweedie") else scores


def cost_since(start):
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {"seconds": time.perf_counter() - start, "peak_bytes": peak * (1 if sys.platform == "darwin" else 1024)}


def run(job):
    peer = ADAPTERS[job.contender.split("-")[0]](job)
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        table = read_training(job)
        if job.cv_folds:
            errors = peer.cross_validate(table)
        else:
            model = peer.train(table, read_held_out(job, table) if job.validate else None)
            # XGBoost picks its binary format by this extension, and the others ignore it.
            model.save_model(f"{folder}/model.ubj")
        result = cost_since(start)
    if not job.scored:
        return result
    if not job.cv_folds:
        held_out = read_held_out(job, table)
        errors = [error(job, held_out, predictions(job.loss, s)) for s in peer.staged_scores(model, held_out)]
    return result | {"error": float(np.nanmin(errors))}


if __name__ == "__main__":
    serve(run)
