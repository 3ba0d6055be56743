import pytest

from shop.checkout import Line, total


def test_an_empty_order_costs_nothing():
    assert total([]) == 0


def test_a_small_order_pays_for_delivery():
    assert total([Line(1200, quantity=2)]) == 2895


def test_a_discount_can_cost_the_free_delivery():
    assert total([Line(5200)], code="welcome") == 5175


def test_an_unknown_code_is_refused():
    with pytest.raises(KeyError):
        total([Line(100)], code="FREE")
