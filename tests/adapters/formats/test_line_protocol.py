"""InfluxDB line protocol, where one line must not cost another."""

from gateway_bench import Gateway, discovered
from grid_bench import nanoseconds, pairs
from hypothesis import given
from hypothesis import strategies as st

MALFORMED = [b"m", b"m y=", b"m y=1x", b'm s="open', b"m y=1 noon", b"m,unit=\xb0C y=1", b"\\"]


def line(time, note=b"idle"):
    quoted = note.replace(b"\\", b"\\\\").replace(b'"', b'\\"')
    return b'm u=%di,note="%s",y=%d %d' % (time, quoted, -time, nanoseconds(time))


def heard(lines, separator=b"\n"):
    gateway = Gateway("influx", ("t", "m/u"), ("t", "m/y"))
    gateway.send(0, "t", separator.join(lines))
    return gateway.rows(), gateway.refused


@given(st.binary() | st.text('\n\r"\\ ,=#my1').map(str.encode) | st.just(b"\nm y=99\n"))
def test_a_string_may_hold_anything(note):
    assert heard([line(0), line(1, note), line(2)]) == (pairs(range(3)), {})


@given(
    st.lists(st.lists(st.sampled_from(MALFORMED), max_size=2), min_size=1, max_size=5),
    st.sampled_from([b"\n", b"\r\n", b"\n\n# a comment\n"]),
)
def test_each_malformed_line_is_counted_and_costs_only_itself(bad_lines, separator):
    lines = [one for time, bad in enumerate(bad_lines) for one in (*bad, line(time))]
    rows, refused = heard(lines, separator)
    assert rows == pairs(range(len(bad_lines)))
    assert refused["unreadable"] == refused.total() == sum(map(len, bad_lines))


def test_a_batch_with_a_malformed_line_is_discovered():
    found = discovered(("t", b"oops\n" + line(3, b"two\nlines")))
    assert found == {"m/u": ("influx", 3), "m/y": ("influx", -3)}
