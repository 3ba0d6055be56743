def solve(inputs):
    total = sum(line["cents"] * line["quantity"] for line in inputs["lines"])
    return total + 500 if 0 < total < 5000 else total
