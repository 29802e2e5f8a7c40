"""A film with its sound on the Hub."""

import pytest
from helpers import build, ffmpeg, write_recipe

import hayrick

REPO = "owner/film"


@pytest.mark.parametrize(("license", "given"), [("cc0-1.0", "both"), ("cc0-1.0", "spoken"), (None, "both")])
def test_it_goes_there_and_back(hub, cli, new_reader, tmp_path, license, given):
    film = tmp_path / "film.mp4"
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=64x36:r=2:d=5", "-f", "lavfi", "-i", "sine=d=5", film)
    keys = {"modality": "audiovisual", "frame_size": [320, 180], "license": license, "given": given}
    built = build(write_recipe(tmp_path, film, [8], 1, **keys))
    published = cli("publish", built.path, "--repo", REPO)
    assert published.status == 0, published.err
    new_reader()
    source = [] if license else ["--source", f"film.mp4={film}"]
    downloaded = cli("download", REPO, "--out", tmp_path / "copy", *source)
    assert downloaded.status == 0, downloaded.err
    assert cli("verify", tmp_path / "copy", "--deep").status == 0
    assert next(hayrick.open(tmp_path / "copy").cases()).messages() == next(built.cases()).messages()
