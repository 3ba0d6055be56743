import statistics


def solve(inputs):
    return statistics.median(inputs["values"]) if inputs["values"] else None
