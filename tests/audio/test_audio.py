import io
import pickle
from types import SimpleNamespace

import av
import numpy as np
import pytest
import soundfile
import soxr

from lmdecode import InputError
from lmdecode.audio import files as audio_files
from lmdecode.audio import reading as audio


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
    monkeypatch.setattr(audio_files, "BLOCK", 700)
    blocks = list(audio.stream_audio(tmp_path / "a.wav", 16000))
    assert len(blocks) > 5
    np.testing.assert_allclose(np.concatenate(blocks), soxr.resample(noise, rate, 16000), atol=1e-5)


def test_faults_name_the_file(tmp_path, monkeypatch):
    (tmp_path / "text.wav").write_text("not audio")
    soundfile.write(tmp_path / "nan.wav", np.array([0, np.nan]), 8000, subtype="FLOAT")
    soundfile.write(tmp_path / "long.wav", np.zeros(16000), 8000)
    monkeypatch.setattr(audio, "MAX_SECONDS", 1)
    for name, cause in [("text", "as audio"), ("gone", "No such"), ("nan", "not numbers"), ("long", "limit")]:
        with pytest.raises(InputError, match=f"{name}.wav: .*{cause}"):
            audio.read_audio(tmp_path / f"{name}.wav", 16000)


def scale(seconds, rate):
    """A tone that is 200 Hz in the first second, and 100 Hz higher in each one after it."""
    time = np.arange(round(seconds * rate)) / rate
    return (0.5 * np.sin(2 * np.pi * (200 + 100 * (time // 1)) * time)).astype(np.float32)


def pitch(samples, rate=16000):
    return round(np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples), -1)


def encode(target, codec, samples, rate, *, picture_seconds=0, delay=0, form=None, **options):
    with av.open(target, "w", form, options) as container:
        video = container.add_stream("mpeg4", 5, width=16, height=16) if picture_seconds else None
        if codec:
            stream = container.add_stream(codec, rate, layout="mono")
            frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
            frame.sample_rate, frame.pts = rate, delay * rate
            container.mux([*stream.encode(frame), *stream.encode()])
        for _ in range(5 * picture_seconds):
            container.mux(video.encode(av.VideoFrame(16, 16, "yuv420p")))
    return target


@pytest.mark.parametrize(
    ("name", "codec", "rate", "picture_seconds"),
    [
        ("a.m4a", "aac", 44100, 0),
        ("a.aac", "aac", 16000, 0),
        ("a.mp3", "mp3", 22050, 0),
        ("a.mp4", "aac", 48000, 8),
        ("a.webm", "libopus", 48000, 0),
        ("a.mkv", "flac", 16000, 8),
        ("a.ts", "mp2", 32000, 0),
        ("a.avi", "pcm_u8", 11025, 6),
        ("a.wav", "pcm_mulaw", 8000, 0),
        ("a.wav", "adpcm_ima_wav", 8000, 0),
    ],
)
def test_any_container_whole_or_a_stretch(tmp_path, name, codec, rate, picture_seconds):
    path = encode(tmp_path / name, codec, scale(6, rate), rate, picture_seconds=picture_seconds)
    assert path.suffix in audio.AUDIO_SUFFIXES
    samples = audio.read_audio(path, 16000)
    assert len(samples) / 16000 == pytest.approx(6, abs=0.15)
    assert pitch(samples[32000:48000]) == 400
    np.testing.assert_array_equal(audio.read_audio(path.read_bytes(), 16000), samples)
    for offset in (1, 4):
        stretch = audio.read_audio(path, 16000, offset=offset, duration=1)
        assert len(stretch) == pytest.approx(16000, abs=1)
        assert pitch(stretch[1600:3200]) == pitch(stretch[-1600:]) == 200 + 100 * offset
    with pytest.raises(InputError, match="offset of 20 s is past the end"):
        audio.read_audio(path, 16000, offset=20)


def test_sound_that_starts_after_the_picture_keeps_its_time(tmp_path):
    path = encode(tmp_path / "a.mkv", "flac", scale(1, 16000), 16000, picture_seconds=4, delay=2)
    samples = audio.read_audio(path, 16000)
    assert (len(samples), np.abs(samples[:32000]).max(), pitch(samples[32000:])) == (48000, 0, 200)


def written(samples, rate, form, subtype=None, **options):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, subtype, format=form, **options)
    return buffer.getvalue()


def test_files_with_a_wrong_or_missing_length_are_read_to_their_end():
    tone = scale(3, 16000)
    loud_then_quiet = np.concatenate([np.random.default_rng(0).uniform(-1, 1, 16000), np.zeros(80000)])
    variable = written(loud_then_quiet, 16000, "MP3", bitrate_mode="VARIABLE", compression_level=0)
    tagged = encode(io.BytesIO(), "mp3", tone, 16000, form="mp3").getvalue()
    wav, flac = bytearray(written(scale(6, 16000), 16000, "WAV")), bytearray(written(tone, 8000, "FLAC"))
    flac[22:26] = bytes(4)
    files = {
        "no Xing header": variable[variable.index(variable[:2], 100) :],
        "joined MP3s": tagged + tagged,
        "joined MP3s of two rates": tagged + written(scale(3, 44100), 44100, "MP3"),
        "chained Vorbis": written(tone, 16000, "OGG") + written(np.zeros((24000, 2)), 8000, "OGG"),
        "chained Opus": written(tone, 16000, "OGG", "OPUS") * 2,
        "WAV of size 0": wav[:40] + bytes(4) + wav[44:],
        "WAV from a pipe": wav[:40] + b"\xff" * 4 + wav[44:],
        "FLAC from a pipe": flac,
    }
    for kind, content in files.items():
        assert len(audio.read_audio(content, 16000)) / 16000 == pytest.approx(6, abs=0.25), kind
        assert audio.audio_seconds(content) == pytest.approx(6, abs=0.4), kind
    assert pitch(audio.read_audio(files["chained Opus"], 16000, offset=4, duration=1)) == 300


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.wav", "pcm_s16le", {}),
        ("a.aiff", "pcm_s16be", {}),
        ("a.flac", "flac", {}),
        ("a.opus", "libopus", {}),
        ("a.mp3", "mp3", {}),
        ("a.m4a", "aac", {}),
        ("a.mp4", "aac", {"movflags": "faststart"}),
        ("a.webm", "libopus", {}),
    ],
)
def test_a_file_that_is_cut_short_says_so(tmp_path, name, codec, options):
    path = tmp_path / name
    encode(str(path), codec, scale(6, 16000), 16000, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=f"{name}: .*cut short"):
        audio.read_audio(path, 16000)
    if name != "a.m4a":  # its index was at the end
        assert pitch(audio.read_audio(path, 16000, duration=1)) == 200


def test_a_silent_film_and_a_playlist_are_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"film\.mp4: has no sound track"):
        audio.read_audio(encode(tmp_path / "film.mp4", None, None, 0, picture_seconds=6), 16000)
    monkeypatch.chdir(tmp_path)
    soundfile.write("other.wav", scale(1, 8000), 8000)
    with pytest.raises(InputError, match="cannot read it as audio"):
        audio.read_audio(b"ffconcat version 1.0\nfile other.wav\n", 16000)


def test_channels():
    call = written(np.stack([scale(2, 8000)[:8000], scale(2, 8000)[8000:]], 1), 8000, "WAV", "ULAW")
    assert audio.audio_channels(call) == 2
    assert [pitch(audio.read_audio(call, 16000, channel=channel)) for channel in (0, 1)] == [200, 300]
    with pytest.raises(InputError, match="call: has the channels 0 to 1, so no channel 2"):
        audio.read_audio(call, 16000, channel=2, name="call")


def test_every_form_in_memory_gives_the_same_samples(tmp_path):
    import torch

    whole = (scale(1, 8000) * 32767).astype(np.int16)
    floats, content = whole / 32768, written(whole, 8000, "WAV")
    (tmp_path / "a.wav").write_bytes(content)
    decoded = SimpleNamespace(data=torch.tensor(floats)[None], sample_rate=8000)
    forms = [
        *(
            (samples, 8000)
            for samples in (whole, floats, whole.tolist(), whole.astype(float), whole.tobytes())
        ),
        (whole.astype(np.int32) << 16, 8000.0),
        (8000, np.stack([whole, whole], 1)),
        (torch.tensor(np.stack([floats, floats]), requires_grad=True), np.int64(8000)),
        bytearray(content),
        io.BytesIO(content),
        {"array": floats, "sampling_rate": 8000, "path": "gone.wav"},
        {"audio": {"bytes": content, "path": None}},
        {"bytes": None, "path": str(tmp_path / "a.wav")},
        SimpleNamespace(get_all_samples=lambda: decoded),
    ]
    expected = audio.read_audio(tmp_path / "a.wav", 16000)
    for form in forms:
        sent = pickle.loads(pickle.dumps(audio.as_audio(form)))
        np.testing.assert_allclose(audio.read_audio(sent, 16000), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.zeros(9), "need their rate"),
        ((np.zeros(9), 16), "sample rate is 16"),
        ((np.zeros((99, 99)), 8000), "shape"),
        ((["a"], 8000), "integers or floats"),
        (io.StringIO("a"), "mode 'rb'"),
        (b"", "empty"),
        ({"text": "a"}, "has no audio"),
        (3, "not audio"),
    ],
)
def test_faults_in_memory_name_the_cause(source, cause):
    with pytest.raises(InputError, match=cause):
        audio.read_audio(source, 16000)
