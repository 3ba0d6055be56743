from datetime import date


def solve(inputs):
    return (date.fromisoformat(inputs["end"]) - date.fromisoformat(inputs["start"])).days
