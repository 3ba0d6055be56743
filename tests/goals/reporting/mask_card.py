def solve(inputs):
    number = inputs["number"]
    return number[-4:].rjust(len(number), "*")
