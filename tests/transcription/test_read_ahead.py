"""The network reads on while the decoder works."""

from threading import Event, current_thread

import pytest

from lmdecode import InputError, Recognizer
from lmdecode.records import Document
from lmdecode.transcription.read_ahead import leaves_a_core, read_ahead

PATIENCE = 60


def in_two_rounds(batch, advance):
    yield [Document(f"{batch[0].id}1", unfinished=True)]
    yield [Document(f"{batch[0].id}2")]


def test_batches_are_drawn_by_the_caller_and_keep_their_rounds():
    drawn_by = set()

    def batches():
        for name in "abc":
            drawn_by.add(current_thread())
            yield [Document(name)]

    found = [
        [part.id for [part] in rounds] for rounds in read_ahead(in_two_rounds, batches(), lambda _: None)
    ]
    assert found == [["a1", "a2"], ["b1", "b2"], ["c1", "c2"]] and drawn_by == {current_thread()}


def test_the_next_batch_is_read_meanwhile_and_closing_stops_it():
    begun, ended, names = Event(), Event(), []

    def read(batch, advance):
        names.append(batch[0].id)
        if batch[0].id == "b":
            begun.set()
            try:
                for _ in range(100 * PATIENCE):
                    advance(0)
                    ended.wait(0.01)
                names.append("never stopped")
            finally:
                ended.set()
        yield batch

    reading = read_ahead(read, iter([[Document(name)] for name in "abc"]), lambda _: None)
    assert [part.id for [part] in next(reading)] == ["a"]
    assert begun.wait(PATIENCE)
    reading.close()
    assert ended.is_set() and names == ["a", "b"]


def test_a_fault_comes_after_the_batches_before_it():
    def read(batch, advance):
        if batch[0].id == "b":
            raise InputError("bad")
        yield batch

    reading = read_ahead(read, iter([[Document(name)] for name in "ab"]), lambda _: None)
    assert [part.id for [part] in next(reading)] == ["a"]
    with pytest.raises(InputError, match="bad"):
        list(next(reading))


@pytest.mark.parametrize(
    ("device", "threads", "free"),
    [("cpu", 4, False), ("cpu", 5, True), ("cuda", 2, True), ("cuda", 1, False)],
)
def test_it_reads_ahead_only_on_a_free_core(device, threads, free, monkeypatch):
    monkeypatch.setattr("torch.get_num_threads", lambda: 4)
    assert leaves_a_core(device, threads) == free


def test_the_results_are_those_of_one_thread(speech_model, clips, monkeypatch):
    monkeypatch.setattr("torch.get_num_threads", lambda: 1)
    recognizer, folder = Recognizer.load(speech_model), clips(7)
    alone, ahead = (
        recognizer.transcribe(folder, recognizer.decoder([]), batch_size=2, threads=threads)
        for threads in (1, 2)
    )
    assert len(alone) == 7 and alone == ahead
