from os.path import commonprefix


def solve(inputs):
    return commonprefix(inputs["words"])
