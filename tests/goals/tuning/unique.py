def solve(inputs):
    return list(dict.fromkeys(inputs["items"]))
