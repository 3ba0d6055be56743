import re


def solve(inputs):
    return re.sub(r"(?<!^)(?=[A-Z])", "_", inputs["name"]).lower()
