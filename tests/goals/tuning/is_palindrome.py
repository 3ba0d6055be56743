def solve(inputs):
    kept = [character for character in inputs["text"].lower() if character.isalnum()]
    return kept == kept[::-1]
