def solve(inputs):
    words = inputs["text"].lower().split()
    return max(sorted(words), key=words.count, default=None)
