def solve(inputs):
    if inputs["low"] > inputs["high"]:
        raise ValueError("low is above high")
    return max(inputs["low"], min(inputs["value"], inputs["high"]))
