"""Names the peers' versions, without the cost of importing them."""

from importlib.metadata import version

from protocol import serve

if __name__ == "__main__":
    serve(lambda _: ", ".join(f"{name} {version(name)}" for name in ("lightgbm", "xgboost", "catboost", "pyarrow")))
