import random

from payments.services.sync.explaining import Books, Outflow, possible_differences


def test_money_on_the_move_is_never_a_difference_and_a_real_one_is_always_possible():
    for seed in range(300):
        rng = random.Random(seed)
        later = [rng.choice([1, -1]) * rng.randint(1, 99) * 100 for _ in range(rng.randint(0, 12))]
        costs = [rng.randint(1, 99) * 100 for _ in range(rng.randint(0, 8))]
        books = Books(10**6 + sum(later), later, [Outflow(n, n, True) for n in costs])
        read = 10**6 + sum(later[: rng.randint(0, len(later))])
        some = sum(cost for cost in costs if rng.random() < 0.5)
        assert possible_differences(read - some, books) == {0}
        possible = possible_differences(read - sum(costs) + 7, books)
        assert 7 in possible
        assert 0 not in possible
