from itertools import accumulate


def solve(inputs):
    return list(accumulate(inputs["values"]))
