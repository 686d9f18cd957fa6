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


def test_among_many_transfers_a_difference_is_never_called_explained_nor_made_up():
    for seed in range(300):
        rng = random.Random(seed)
        flying = [
            Outflow(cost := rng.randint(1, 99) * 100, cost, rng.random() < 0.8, rng.choice("ab"))
            for _ in range(rng.randint(9, 60))
        ]
        books = Books(10**6, (), flying)
        accepted = [each for each in flying if each.is_accepted]
        for gone in (flying, accepted, [each for each in accepted if each.kind == "a"], []):
            assert possible_differences(10**6 - sum(each.least for each in gone), books) == {0}
        some = sum(each.least for each in flying if rng.random() < 0.5)
        assert possible_differences(10**6 - some, books) <= {0}
        assert 0 not in possible_differences(10**6 - some + 7, books)
