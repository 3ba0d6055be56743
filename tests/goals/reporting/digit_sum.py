def solve(inputs):
    return sum(int(digit) for digit in str(abs(inputs["number"])))
