def solve(inputs):
    return "".join(word[0].upper() + "." for word in inputs["name"].split())
