"""Held-out error, by one formula for every contender. As a script, scores Coppice's predictions file."""

import numpy as np
import pyarrow.csv

from protocol import serve
from reading import read_held_out

TWEEDIE_POWER = 1.5
RANKS_SCORED = 10
# Concordance compares each row with this many others, the same for every contender.
PAIRS_A_ROW = 50


def log_loss(job, y, probabilities):
    return -np.log(np.maximum(probabilities[np.arange(len(y)), y], 1e-15))


def huber(job, y, p):
    size = np.abs(y - p)
    inner = np.minimum(size, job.threshold)
    return inner * (size - inner / 2)


def tweedie_deviance(job, y, p):
    one, two = 1 - TWEEDIE_POWER, 2 - TWEEDIE_POWER
    return 2 * (y**two / (one * two) - y * p**one / one + p**two / two)


ROW_ERRORS = {
    "squared": lambda job, y, p: (y - p) ** 2,
    "absolute": lambda job, y, p: np.abs(y - p),
    "huber": huber,
    "quantile": lambda job, y, p: (job.level - (y < p)) * (y - p),
    "expectile": lambda job, y, p: np.abs(job.level - (y < p)) * (y - p) ** 2,
    "poisson": lambda job, y, p: 2 * (y * np.log(np.where(y > 0, y, 1) / p) - y + p),
    "gamma": lambda job, y, p: 2 * (np.log(p / y) + y / p - 1),
    "tweedie": tweedie_deviance,
    "logistic": log_loss,
    "softmax": log_loss,
}


def ndcg_shortfall(table, scores):
    def dcg(relevance):
        top = relevance[:RANKS_SCORED]
        return np.sum((2.0**top - 1) / np.log2(2 + np.arange(len(top))))

    ndcgs = []
    for query in np.unique(table.group):
        rows = table.group == query
        relevance = table.target[rows]
        if ideal := dcg(np.sort(relevance)[::-1]):
            ndcgs.append(dcg(relevance[np.argsort(-scores[rows], kind="stable")]) / ideal)
    return 1 - np.mean(ndcgs)


def discordance(table, risks):
    wrong = pairs = 0
    for shift in range(1, PAIRS_A_ROW + 1):
        died_first = (table.event > 0) & (table.target < np.roll(table.target, shift))
        wrong += np.sum(1 - np.sign(risks - np.roll(risks, shift))[died_first]) / 2
        pairs += died_first.sum()
    return wrong / pairs


ORDER_ERRORS = {"lambdarank": ndcg_shortfall, "cox": discordance}


def error(job, table, predictions):
    """A classifier's predictions are a matrix of probabilities, in the order of table.classes."""
    if job.loss in ORDER_ERRORS:
        return float(ORDER_ERRORS[job.loss](table, predictions))
    mean = np.average(ROW_ERRORS[job.loss](job, table.target, predictions), weights=table.weight)
    return float(np.sqrt(mean) if job.loss == "squared" else mean)


def score_file(job):
    table = read_held_out(job)
    columns = pyarrow.csv.read_csv(job.predictions)
    if table.classes is None:
        return error(job, table, columns[0].to_numpy().astype(np.float64))
    spellings = [f"{label:g}" if isinstance(label, float) else label for label in table.classes.to_pylist()]
    return error(job, table, np.column_stack([columns[f"p_{label}"].to_numpy() for label in spellings]))


if __name__ == "__main__":
    serve(score_file)
