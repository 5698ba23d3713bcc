from slxc import Result


def shown(stdout):
    return repr(Result(("cat", "a b"), "cn1", "user1", 3, stdout, b"oops\n"))


def test_result_tells_the_whole_story():
    story = "user1@cn1$ cat 'a b'\nstdout:\n  one\n  two\nstderr:\n  oops\nexit status 3"
    assert shown(b"one\ntwo\n") == story


def test_binary_or_endless_output_does_not_flood_an_error():
    assert "stdout:\n  (binary data)\n" in shown(bytes(1 << 20))
    long = shown(b"first" + b"." * (1 << 20) + b"last")
    assert len(long) < 21_000
    assert all(part in long for part in ("first", "1028585 characters left out", "last", "oops"))
