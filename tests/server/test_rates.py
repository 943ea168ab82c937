import pytest

from cully_server.base.errors import TooManyCalls
from cully_server.web.middleware.rates import Minutes


def test_each_key_has_its_own_minute_which_refusals_do_not_prolong():
    minutes = Minutes(2, "calls")
    for key, second in (("a", 0), ("b", 10), ("a", 20), ("b", 30)):
        minutes.count(key, second)
    with pytest.raises(TooManyCalls) as refused:
        minutes.count("a", 59.5)
    assert refused.value.retry_after == 1
    minutes.count("a", 60)
    with pytest.raises(TooManyCalls) as refused:
        minutes.count("b", 60)
    assert refused.value.retry_after == 10


def test_addresses_that_came_and_went_take_no_memory():
    minutes = Minutes(2, "calls")
    for second in range(1_000):
        minutes.count("busy" if second % 30 == 0 else f"address {second}", second)
    assert len(minutes._open) <= 60
