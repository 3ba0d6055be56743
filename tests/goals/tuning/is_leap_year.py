import calendar


def solve(inputs):
    return calendar.isleap(inputs["year"])
