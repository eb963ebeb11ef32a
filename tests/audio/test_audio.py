import io
import pickle
import struct
from types import SimpleNamespace

import av
import numpy as np
import pytest
import soundfile
import soxr

from lmdecode import InputError
from lmdecode.audio import reading as audio
from lmdecode.audio import track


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
    noise = np.random.default_rng(0).uniform(-1, 1, 50_007).astype(np.float32)
    soundfile.write(tmp_path / "a.wav", noise, rate, subtype="FLOAT")
    monkeypatch.setattr(track, "BLOCK", 700)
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
            stream.bit_rate = 32000
            for start in range(0, len(samples), rate // 5):
                frame = av.AudioFrame.from_ndarray(samples[None, start : start + rate // 5], "flt", "mono")
                frame.sample_rate, frame.pts = rate, delay * rate + start
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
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


def variable_in_wav(mp3):
    fmt = struct.pack("<HHIIHHHHIHHH", 0x55, 1, 16000, 20000, 1, 0, 12, 1, 2, 144, 1, 0)
    body = b"WAVEfmt " + struct.pack("<I", len(fmt)) + fmt + b"data" + struct.pack("<I", len(mp3)) + mp3
    return b"RIFF" + struct.pack("<I", len(body)) + body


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
        "WAV whose header fell behind": wav[:40] + (32000).to_bytes(4, "little") + wav[44:],
        "joined WAVs": written(tone, 16000, "WAV") * 2,
        "WAV with a tag": wav + b"LIST" + (64000).to_bytes(4, "little") + bytes(64000),
        "variable MP3 in a WAV": variable_in_wav(variable),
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
        ("a.wma", "wmav2", {}),
        ("a.avi", "pcm_s16le", {}),
        ("a.caf", "pcm_s16be", {}),
        ("a.w64", "pcm_s16le", {}),
        ("a.au", "pcm_s16be", {}),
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


def zeroed(content, start, end):
    first, last = round(len(content) * start), round(len(content) * end)
    return content[:first] + bytes(last - first) + content[last:]


COMPRESSED = [
    ("a.mp3", "mp3", {}),
    ("a.m4a", "aac", {"movflags": "faststart"}),
    ("a.wma", "wmav2", {}),
    ("a.avi", "pcm_s16le", {}),
    ("a.flac", "flac", {}),
]
WITHOUT_A_LENGTH = [("a.mp3", "mp3", {"write_xing": "0"}), ("a.aac", "aac", {}), ("a.opus", "libopus", {})]


@pytest.mark.parametrize(("name", "codec", "options"), [*COMPRESSED, *WITHOUT_A_LENGTH, ("a.ts", "mp2", {})])
def test_a_hole_is_named_and_later_sound_keeps_its_time(tmp_path, caplog, name, codec, options):
    path = tmp_path / name
    encode(str(path), codec, scale(12, 16000), 16000, **options)
    assert pitch(audio.read_audio(path, 16000, offset=10.3, duration=0.4)) == 1200
    audio.read_audio(path, 16000)
    assert not caplog.text
    path.write_bytes(zeroed(path.read_bytes(), 0.3, 0.5))
    samples = audio.read_audio(path, 16000)
    assert f"{name}: no sound from" in caplog.text
    assert len(samples) / 16000 == pytest.approx(12, abs=0.25)
    for _ in range(2):  # the second stretch builds on what the first found
        stretch = audio.read_audio(path, 16000, offset=10.3, duration=0.4)
        assert pitch(stretch) == pitch(samples[164800:171200]) == 1200


@pytest.mark.parametrize(("name", "codec", "options"), COMPRESSED + WITHOUT_A_LENGTH)
def test_a_download_that_stopped_in_a_file_of_full_size(tmp_path, caplog, name, codec, options):
    path = tmp_path / name
    encode(str(path), codec, scale(6, 16000), 16000, **options)
    path.write_bytes(zeroed(path.read_bytes(), 0.6, 1))
    if (name, codec, options) in WITHOUT_A_LENGTH:
        audio.read_audio(path, 16000)
        assert "only zeros after" in caplog.text
    else:
        with pytest.raises(InputError, match=r"cut short or damaged: the sound ends after [2-4]"):
            audio.read_audio(path, 16000)


def test_an_mp3_that_lacks_a_few_per_cent_is_refused_and_its_pictures_are_no_damage(caplog):
    mp3 = encode(io.BytesIO(), "mp3", scale(20, 16000), 16000, form="mp3").getvalue()
    with pytest.raises(InputError, match=r"ends after 19.\d s of 20.0 s"):
        audio.read_audio(mp3[: len(mp3) * 97 // 100], 16000)
    tag = (
        b"ID3\3\0\0"
        + bytes([0, 2, 0, 0])
        + np.random.default_rng(0).integers(255, size=1 << 15, dtype="u1").tobytes()
    )
    assert len(audio.read_audio(2 * (tag + mp3), 16000)) / 16000 == pytest.approx(40, abs=0.25)
    assert not caplog.text


@pytest.mark.parametrize(("first", "heard", "announced"), [(0, 300, False), (1, 200, True)])
def test_a_silent_track_does_not_hide_the_next(caplog, first, heard, announced):
    buffer, tones = io.BytesIO(), scale(2, 8000).reshape(2, 1, -1)
    with av.open(buffer, "w", "matroska") as container:
        streams = [container.add_stream("flac", 8000, layout="mono") for _ in tones]
        for stream, samples in zip(streams, (first * tones[0], tones[1]), strict=True):
            frame = av.AudioFrame.from_ndarray(samples, "flt", "mono")
            frame.sample_rate, frame.pts = 8000, 0
            container.mux([*stream.encode(frame), *stream.encode()])
    assert pitch(audio.read_audio(buffer.getvalue(), 16000)) == heard
    assert ("only sound track 1 of 2" in caplog.text) == announced


@pytest.mark.parametrize(
    ("gains", "mixed"), [((1, -1), 1), ((1, -0.6), 0.8), ((0, 1, -1, 1), 0.75), ((1, 1), 1), ((1,) * 8, 1)]
)
def test_a_channel_that_is_wired_in_reverse_does_not_cancel(gains, mixed):
    tone = scale(2, 16000)
    channels = tone[:, None] * np.float32(gains)
    for source in ((channels, 16000), written(channels, 16000, "FLAC")):
        np.testing.assert_allclose(audio.read_audio(source, 16000), mixed * tone, atol=1e-4)


def test_two_speakers_are_mixed_as_they_are():
    call = np.random.default_rng(0).uniform(-1, 1, (16000, 2)).astype(np.float32)
    np.testing.assert_allclose(audio.read_audio((call, 16000), 16000), call.mean(axis=1), atol=1e-6)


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
