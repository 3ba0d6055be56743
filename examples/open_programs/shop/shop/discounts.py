"""Discount codes."""

PERCENT_OFF = {"WELCOME": 10, "STAFF": 30}


def discounted(amount: int, code: str | None) -> int:
    """Rounds in the customer's favour. An unknown code is a `KeyError`."""
    if code is None:
        return amount
    return amount * (100 - PERCENT_OFF[code.upper()]) // 100
