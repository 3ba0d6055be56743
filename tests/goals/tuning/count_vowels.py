def solve(inputs):
    return sum(letter in "aeiou" for letter in inputs["text"].lower())
