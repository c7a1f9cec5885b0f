"""What the fuzzers share. Each takes libFuzzer's options, such as -max_total_time=30."""

import sys
import tempfile
import time

import atheris

SLOW_SECONDS = 0.5


def fuzz(check, words, longest):
    """Calls `check` with text. Bytes from 128 up stand for `words`, since patterns give the fuzzer no hints."""

    def text_of(data):
        if data[:1] == b"\xff":
            return data[1:].decode(errors="ignore")
        text = "".join(chr(byte) if byte < 128 else words[(byte - 128) % len(words)] for byte in data)
        # Repetition is what makes a pattern slow.
        return (text[1:] * longest if data[:1] == b"*" else text)[:longest]

    def one_input(data):
        text, started = text_of(data), time.process_time()
        try:
            check(text)
            assert time.process_time() - started < SLOW_SECONDS, "slow"
        except Exception as error:
            error.add_note(f"Input: {text!r}")
            raise

    assert len(words) < 128
    atheris.Setup(
        [
            sys.argv[0],
            "-max_len=48",
            "-len_control=0",
            "-timeout=10",
            f"-artifact_prefix={tempfile.gettempdir()}/",
            *sys.argv[1:],
        ],
        one_input,
    )
    atheris.Fuzz()
