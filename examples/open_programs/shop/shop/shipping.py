"""What delivery costs."""

FLAT_RATE = 495
FREE_FROM = 5000


def shipping_cost(subtotal: int) -> int:
    if subtotal > FREE_FROM:
        return 0
    return FLAT_RATE
