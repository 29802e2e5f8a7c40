"""The WAV reader that needs no process must give what ffmpeg gives."""

import numpy as np
import pytest
import soundfile
from helpers import ffmpeg

from hayrick.media.audio import decode
from hayrick.media.audio.decode import decode_clips, stream_recording

# Every tie between two 16-bit values, some noise, and values past full scale.
SOUND = np.concatenate(
    [np.arange(-70_000, 70_000) / 65_536, np.random.default_rng(0).normal(0, 0.6, 500_000)]
)


def by_ffmpeg(path):
    return ffmpeg("-cpuflags", "0", "-i", path, "-f", "s16le", "pipe:")


@pytest.mark.parametrize("subtype, codec", [("PCM_16", "pcm_s16le"), ("FLOAT", "pcm_f32le")])
def test_plain_files_give_the_samples_that_ffmpeg_gives(tmp_path, monkeypatch, subtype, codec):
    paths = [tmp_path / "soundfile.wav", tmp_path / "ffmpeg.wav"]
    soundfile.write(paths[0], SOUND, 16_000, subtype)
    ffmpeg("-i", paths[0], "-c:a", codec, paths[1])
    expected = list(map(by_ffmpeg, paths))
    assert [b"".join(stream_recording(path)) for path in paths] == expected
    monkeypatch.delattr(decode, "Ffmpeg")
    assert list(decode_clips(paths)) == expected


def test_other_files_go_to_ffmpeg_and_keep_their_place(tmp_path):
    paths = [tmp_path / name for name in ("24-bit.wav", "plain.wav", "wild.wav", "tailed.wav")]
    wild = np.array([0.5, np.nan, np.inf, -1e30] * 100)
    for path, sound, subtype in zip(
        paths, [SOUND, -SOUND, wild, SOUND / 2], ["PCM_24", "PCM_16", "FLOAT", "PCM_16"], strict=True
    ):
        soundfile.write(path, sound, 16_000, subtype)
    paths[3].write_bytes(paths[3].read_bytes() + b"JUNK\4\0\0\0tail")
    assert list(decode_clips(paths)) == list(map(by_ffmpeg, paths))
