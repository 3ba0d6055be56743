from datetime import date


def solve(inputs):
    start, end, stop = (date.fromisoformat(inputs[key]) for key in ("start", "end", "cancelled"))
    if end <= start or not start <= stop <= end:
        raise ValueError("the dates are out of order")
    return inputs["cents"] * (stop - start).days // (end - start).days
