import gc


def tune() -> None:
    """Call once a server has started. Payments are many small objects with no cycles, so collect seldom."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
