from itertools import zip_longest


def solve(inputs):
    parts = (map(int, inputs[side].split(".")) for side in ("left", "right"))
    for left, right in zip_longest(*parts, fillvalue=0):
        if left != right:
            return -1 if left < right else 1
    return 0
