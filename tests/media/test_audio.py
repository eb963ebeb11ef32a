import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from lmdecode import InputError
from lmdecode.media import audio


@pytest.mark.parametrize(
    ("name", "rate", "channels", "options"),
    [
        ("a.wav", 8000, 1, {}),
        ("a.flac", 44100, 2, {}),
        ("a.ogg", 22050, 6, {}),
        ("a.opus", 48000, 2, {"format": "OGG", "subtype": "OPUS"}),
        ("a.mp3", 44100, 2, {}),
    ],
)
def test_any_format_rate_and_channel_count_gives_the_same_tone(tmp_path, name, rate, channels, options):
    tone = 0.5 * np.sin(2 * np.pi * 200 * np.arange(rate) / rate)
    soundfile.write(tmp_path / name, np.tile(tone[:, None], channels), rate, **options)
    samples = audio.read_audio(tmp_path / name, 16000)
    assert samples.dtype == np.float32
    assert samples.shape == (16000,)
    assert np.abs(np.fft.rfft(samples)).argmax() == 200
    assert audio.audio_seconds(tmp_path / name) == pytest.approx(1)


@pytest.mark.parametrize("rate", [8000, 11025, 44100, 48000])
def test_resampling_in_blocks_equals_resampling_at_once(tmp_path, monkeypatch, rate):
    noise = np.random.default_rng(0).uniform(-1, 1, 10_007).astype(np.float32)
    soundfile.write(tmp_path / "a.wav", noise, rate, subtype="FLOAT")
    monkeypatch.setattr(audio, "_BLOCK", 700)
    blocks = list(audio.stream_audio(tmp_path / "a.wav", 16000))
    assert len(blocks) > 5
    np.testing.assert_allclose(np.concatenate(blocks), resample_poly(noise, 16000, rate), atol=1e-5)


def test_faults_name_the_file(tmp_path, monkeypatch):
    (tmp_path / "text.wav").write_text("not audio")
    soundfile.write(tmp_path / "nan.wav", np.array([0, np.nan]), 8000, subtype="FLOAT")
    soundfile.write(tmp_path / "long.wav", np.zeros(16000), 8000)
    monkeypatch.setattr(audio, "MAX_SECONDS", 1)
    for name, cause in [("text", "as audio"), ("gone", "No such"), ("nan", "not numbers"), ("long", "limit")]:
        with pytest.raises(InputError, match=f"{name}.wav: .*{cause}"):
            audio.read_audio(tmp_path / f"{name}.wav", 16000)
