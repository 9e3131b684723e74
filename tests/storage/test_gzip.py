"""One gzip file, inflated by several workers. With small batches, a segment has some 30 kB of output."""

import gzip
import random
import struct
import zlib

import pytest
from pyhive.exc import OperationalError

from tests.support.skep import literal, rows

N_ROWS = 20_000
TOTALS = "select count(*), sum(n), sum(crc32(concat(n, ',', s))) from t"


def make_lines():
    """Matches near and far, long runs, and bytes so rare that their codes are long."""
    rng = random.Random(7)
    words = [rng.randbytes(rng.randrange(1, 9)).hex() for _ in range(300)]
    letters, weights = "abcdefghijklmnopqrst", [0.5**i for i in range(20)]
    makers = [
        lambda: " ".join(rng.choices(words, k=3)),
        lambda: "".join(rng.choices(letters, weights, k=40)),
        lambda: "xyz"[: rng.randrange(1, 4)] * rng.choice([2] * 30 + [300]),
    ]
    return [f"{n},{rng.choice(makers)()}".encode() for n in range(N_ROWS)]


LINES = make_lines()
TEXT = b"\n".join(LINES) + b"\n"
EXPECTED = [(N_ROWS, sum(range(N_ROWS)), sum(map(zlib.crc32, LINES)))]


def pieces(size):
    return [TEXT[start : start + size] for start in range(0, len(TEXT), size)]


def deflate(data, level=6, memory=4, strategy=zlib.Z_DEFAULT_STRATEGY):
    """The less memory, the shorter the blocks."""
    packer = zlib.compressobj(level, zlib.DEFLATED, 31, memory, strategy)
    return packer.compress(data) + packer.flush()


def flushed():
    packer = zlib.compressobj(wbits=31)
    return b"".join(packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH) for piece in pieces(3000)) + packer.flush()


def varied_members():
    rng = random.Random(8)
    headers = [(0, b""), (4, struct.pack("<H", 3) + b"abc"), (8, b"name\0"), (12, b"\0\0name\0")] * 5 + [
        (16, b"note\0")
    ]
    out = b""
    for piece in pieces(5000):
        flags, fields = rng.choice(headers)
        member = deflate(piece, rng.choice([0, 1, 9]), 4, rng.choice([zlib.Z_DEFAULT_STRATEGY] * 3 + [zlib.Z_FIXED]))
        out += member[:3] + bytes([flags]) + member[4:10] + fields + member[10:]
        out += rng.choice([b""] * 20 + [b"\0\0", gzip.compress(b"")])
    return out


FILES = {
    "short blocks": lambda: deflate(TEXT, memory=1),
    "fast": lambda: deflate(TEXT, 1),
    "long blocks": lambda: deflate(TEXT, 9, 9),
    "no matches": lambda: deflate(TEXT, strategy=zlib.Z_HUFFMAN_ONLY),
    "one distance": lambda: deflate(TEXT, strategy=zlib.Z_RLE),
    "fixed codes": lambda: deflate(TEXT, strategy=zlib.Z_FIXED),
    "stored": lambda: deflate(TEXT, 0),
    "flushed": flushed,
    "varied members": varied_members,
    "zlib under gzip's name": lambda: zlib.compress(TEXT),
}


@pytest.fixture
def path(cursor, tmp_path):
    cursor.execute("set skep.test.batch.rows=32")
    cursor.execute(
        "create external table t (n int, s string) row format delimited fields terminated by ',' "
        f"location {literal(tmp_path)}"
    )
    return tmp_path / "rows.gz"


@pytest.mark.parametrize("kind", FILES)
def test_every_kind_of_block_and_member(cursor, path, kind):
    path.write_bytes(FILES[kind]())
    assert rows(cursor, TOTALS) == EXPECTED


def test_rows_keep_their_order(cursor, path):
    path.write_bytes(deflate(TEXT))
    assert rows(cursor, "select n from t where n % 50 = 0") == [(n,) for n in range(0, N_ROWS, 50)]
    assert rows(cursor, "select n from t where n > 10000 limit 1") == [(10001,)]


@pytest.mark.parametrize("member_bytes", [len(TEXT), 20_000])
def test_damage_is_found_wherever_it_lies(cursor, path, member_bytes):
    rng = random.Random(member_bytes)
    members = [deflate(piece) for piece in pieces(member_bytes)]
    whole, trailer_end = b"".join(members), sum(map(len, members[: len(members) // 2 + 1]))
    for place in [trailer_end - 1, trailer_end - 5, *(rng.randrange(10_000, len(whole)) for _ in range(3))]:
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]):
            with pytest.raises((EOFError, gzip.BadGzipFile, zlib.error)):
                gzip.decompress(damaged)
            path.write_bytes(damaged)
            with pytest.raises(OperationalError, match=r"rows\.gz: .*(cut short|corrupt)"):
                rows(cursor, "select count(*) from t")
