"""Sparkplug B payloads, from the specification's field numbers, so the schema is checked too."""

import struct

NAME, ALIAS, STAMP, TYPE, HISTORICAL, NULL, PROPERTIES = 1, 2, 3, 4, 5, 7, 9
INT, LONG, DOUBLE, BOOL, STRING, BYTES, DATA_SET, TEMPLATE = 10, 11, 13, 14, 15, 16, 17, 18


def varint(n):
    return bytes([n]) if n < 128 else bytes([n % 128 + 128]) + varint(n // 128)


def wire(*fields):
    """From (number, value) pairs."""

    def one(number, value):
        if type(value) is float:
            return varint(8 * number + 1) + struct.pack("<d", value)
        if type(value) is bytes:
            return varint(8 * number + 2) + varint(len(value)) + value
        return varint(8 * number) + varint(value)

    return b"".join(one(*field) for field in fields)


def payload(seq, sent, *metrics):
    numbered = [] if seq is None else [(3, seq)]
    return wire((1, sent), *((2, wire(*metric)) for metric in metrics), *numbered)
