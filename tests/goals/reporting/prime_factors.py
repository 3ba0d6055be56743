def solve(inputs):
    number, divisor, factors = inputs["number"], 2, []
    while number > 1:
        if number % divisor:
            divisor += 1
        else:
            factors.append(divisor)
            number //= divisor
    return factors
