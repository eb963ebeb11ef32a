"""A recogniser that hears a letter in each tone, so that a test can say any text and know its reading."""

import io
import threading
import wave

import numpy as np

RATE, STRIDE = 16_000, 320
LABELS = ["", " ", *"abcdefghijklmnopqrstuvwxyz"]
PITCHES = 200 + 100 * np.arange(len(LABELS))
"""In hertz. A frame's spectrum has a bin at each."""


class Tones:
    modality, labels, blank, resolution, stride = "audio", LABELS, 0, RATE, STRIDE

    def __init__(self):
        self.calls = 0
        self.may_go_on = threading.Event()
        """Clear it to hold the network in its next call."""
        self.may_go_on.set()

    def emissions(self, signals):
        self.calls += 1
        assert self.may_go_on.wait(60)
        return [self._heard(signal) for signal in signals]

    def _heard(self, signal):
        frames = signal[: len(signal) // STRIDE * STRIDE].reshape(-1, STRIDE)
        power = np.abs(np.fft.rfft(frames))[:, PITCHES * STRIDE // RATE] ** 2 + 1e-6
        power[:, 0] = 0.1
        return np.log(power / power.sum(1, keepdims=True)).astype(np.float32)


def tones(text):
    """A frame for each letter, and two of silence. A "?" is an "a" that may be an "o"."""
    times = np.arange(STRIDE) / RATE

    def tone(letter):
        if letter == "?":
            return 0.74 * tone("a") + 0.67 * tone("o")
        return 0.4 * np.sin(2 * np.pi * PITCHES[LABELS.index(letter)] * times)

    silence = np.zeros(2 * STRIDE)
    return np.concatenate([silence, *(part for letter in text for part in (tone(letter), silence))])


def pcm(samples):
    return (np.asarray(samples) * 32767).astype("<i2").tobytes()


def wav(sound):
    """Of a text, or of samples."""
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(pcm(tones(sound) if isinstance(sound, str) else sound))
    return buffer.getvalue()
