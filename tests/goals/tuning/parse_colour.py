import re


def solve(inputs):
    if not re.fullmatch(r"#[0-9a-fA-F]{6}", inputs["text"]):
        raise ValueError("not a colour")
    return dict(zip(("red", "green", "blue"), bytes.fromhex(inputs["text"][1:])))
