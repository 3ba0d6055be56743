def solve(inputs):
    return " ".join(reversed(inputs["text"].split()))
