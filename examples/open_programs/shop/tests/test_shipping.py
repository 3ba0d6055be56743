import pytest

from shop.shipping import shipping_cost


@pytest.mark.parametrize(("subtotal", "cost"), [(100, 495), (4999, 495), (5000, 0), (9000, 0)])
def test_shipping_cost(subtotal, cost):
    assert shipping_cost(subtotal) == cost
