"""Prints the CPU-seconds of one context's MP4 for all its cases, and then of ffmpeg alone: SET LOAD SCRATCH.

ffmpeg gets the same frames and sound, ready in files, and the same settings.
"""

import os
import sys
from pathlib import Path

import ffmpeg

import hayrick
from hayrick.media.audio.render import write_audio
from hayrick.media.ffmpeg import ffmpeg_program
from hayrick.media.video.movie import ENCODING, SOUND_ENCODING


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def main(folder: str, load: str, scratch: str) -> None:
    cases = list(hayrick.open(folder).cases(max_load=load))
    cases = [case for case in cases if case.context == cases[-1].context]
    start = cpu_seconds()
    for case in cases:
        with case.as_file():
            pass
    print(cpu_seconds() - start)

    frames, sound = Path(scratch, "frames.mjpeg"), Path(scratch, "sound.w64")
    frames.write_bytes(b"".join(jpeg for _, jpeg in cases[0].frames()))
    tracks, settings = [ffmpeg.input(frames, f="mjpeg", framerate=1, flags="+bitexact")], ENCODING
    if cases[0].modality == "audiovisual":
        write_audio(sound, cases[0].samples(), "W64")
        tracks, settings = [*tracks, ffmpeg.input(sound)], ENCODING | SOUND_ENCODING
    start = cpu_seconds()
    ffmpeg.output(*tracks, f"{scratch}/alone.mp4", **settings).run(cmd=ffmpeg_program(), quiet=True)
    print(cpu_seconds() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
