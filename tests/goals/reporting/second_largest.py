def solve(inputs):
    distinct = sorted(set(inputs["values"]))
    return distinct[-2] if len(distinct) > 1 else None
