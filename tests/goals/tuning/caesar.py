from string import ascii_lowercase as letters


def solve(inputs):
    shift = inputs["shift"] % 26
    moved = letters[shift:] + letters[:shift]
    return inputs["text"].translate(str.maketrans(letters + letters.upper(), moved + moved.upper()))
