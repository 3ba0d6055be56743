def solve(inputs):
    first, second = (inputs[name].lower().replace(" ", "") for name in ("first", "second"))
    return sorted(first) == sorted(second)
