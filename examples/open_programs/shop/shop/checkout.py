"""What the customer pays."""

from dataclasses import dataclass

from shop.discounts import discounted
from shop.shipping import shipping_cost


@dataclass(frozen=True)
class Line:
    price: int
    quantity: int = 1


def total(lines: list[Line], code: str | None = None) -> int:
    subtotal = discounted(sum(line.price * line.quantity for line in lines), code)
    return subtotal + shipping_cost(subtotal) if lines else 0
