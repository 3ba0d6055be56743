def solve(inputs):
    merged = []
    for start, end in sorted(inputs["ranges"]):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    return merged
