def solve(inputs):
    worth = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}
    values = [worth[letter] for letter in inputs["numeral"]]
    return sum(-this if this < after else this for this, after in zip(values, [*values[1:], 0]))
