import pytest
from helpers import ffmpeg
from media.video.films import H264, VP9, build_video

from hayrick import HayrickError
from hayrick.media.truncation import refuse_if_cut_short

FORMS = {
    "index-last.mp4": H264,
    "index-first.mp4": (*H264, "-movflags", "faststart"),
    "film.webm": VP9,
    "film.mkv": H264,
    "film.ts": H264,
    "film.m2ts": H264,
    "film.avi": ("-c:v", "mpeg4"),
}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("films")
    for name, options in FORMS.items():
        ffmpeg("-f", "lavfi", "-i", "testsrc2=s=128x96:r=10:d=6", *options, folder / name)
    return lambda name: (folder / name).read_bytes()


def _refusal(path):
    with pytest.raises(HayrickError) as refusal:
        build_video(path.parent, path)
    assert str(path) in str(refusal.value)
    assert not list(path.parent.glob("out/[!.]*"))
    return str(refusal.value)


@pytest.mark.parametrize("kept", [0.5, 0.9])
@pytest.mark.parametrize("name", FORMS)
def test_a_film_cut_short_is_refused(tmp_path, whole, name, kept):
    (tmp_path / name).write_bytes(whole(name)[: int(len(whole(name)) * kept) | 1])
    assert "cut short" in _refusal(tmp_path / name)


@pytest.mark.parametrize(("before", "after"), [(0, 0), (4, 0), (0, 16)])
def test_a_transport_stream_must_end_with_a_whole_packet(tmp_path, whole, before, after):
    """ffmpeg notices only some cuts, by where they fall in a picture."""
    plain, path = whole("film.ts"), tmp_path / "film.mts"
    packets = [bytes(before) + plain[at : at + 188] + bytes(after) for at in range(0, len(plain), 188)]
    path.write_bytes(b"".join(packets))
    refuse_if_cut_short(path)
    for kept in (1, 100, len(packets[-1]) - 1):
        path.write_bytes(b"".join(packets[:-1]) + packets[-1][:kept])
        with pytest.raises(HayrickError, match="cut short"):
            refuse_if_cut_short(path)


@pytest.mark.parametrize("name", FORMS)
def test_a_film_with_a_hole_is_refused(tmp_path, whole, name):
    data, fifth = whole(name), len(whole(name)) // 5
    (tmp_path / name).write_bytes(data[: 2 * fifth] + bytes(fifth) + data[3 * fifth :])
    assert "damaged" in _refusal(tmp_path / name)


@pytest.mark.parametrize("content", [b"", b"<html>403 Forbidden</html>\n" * 40, b"ID3", b"OggS"])
def test_a_file_that_is_no_film_is_refused(tmp_path, content):
    (tmp_path / "film.mp4").write_bytes(content)
    assert "not a media file" in _refusal(tmp_path / "film.mp4")


def test_sound_alone_has_no_video(tmp_path, samples):
    (tmp_path / "film.mp4").symlink_to(samples / "video" / "awkward" / "sample_audio_only.mp4")
    assert "has no video" in _refusal(tmp_path / "film.mp4")


def test_cover_art_is_not_video(tmp_path):
    inputs = ("-f", "lavfi", "-i", "sine=d=1", "-f", "lavfi", "-i", "color=s=64x64:r=1:d=1")
    ffmpeg(*inputs, "-map", 0, "-map", 1, "-c:v", "mjpeg", tmp_path / "song.mp3")
    assert "has no video" in _refusal(tmp_path / "song.mp3")
