from grid_bench import Bench, U, Y


def test_an_input_that_was_sent_even_when_unchanged_is_missing_once_it_falls_silent():
    bench = Bench()
    for t in range(60):
        bench.send(t, {U: t // 5, Y: t} if t < 40 else {Y: t})
    assert [u for _, u, _ in bench.wait(100).rows[39:]] == [7] + [None] * 20


def test_an_input_that_reports_by_exception_is_held_however_many_short_bursts_it_has_had():
    moves = {t: {U: t} for t in range(3000) if t % 20 < 5}
    bench = Bench().play((t, t, {Y: 0} | moves.get(t, {})) for t in range(3000))
    assert [u for _, u, _ in bench.rows[-10:]] == [max(moves)] * 10
