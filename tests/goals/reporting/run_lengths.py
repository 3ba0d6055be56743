from itertools import groupby


def solve(inputs):
    return "".join(f"{character}{len(list(run))}" for character, run in groupby(inputs["text"]))
