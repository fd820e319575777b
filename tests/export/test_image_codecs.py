"""The PNG and GIF codecs, against Pillow."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence

from detutor.errors import InputError
from detutor.export.gif import GifEncoder
from detutor.export.png import decode_png, encode_png


def generate_image(height, width, channels=3, noise=6):
    """Mix smooth and noisy rows, for which an encoder selects different filters."""
    y, x, k = np.indices((height, width, channels))
    row_noise = np.random.default_rng(0).integers(noise, size=x.shape) * (y % 5 == 0)
    return (127 + 120 * np.sin(x / 23 + k) * np.cos(y / 17) + row_noise).astype(np.uint8)


def encode_with_pillow(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "png", optimize=True)
    return file.getvalue()


@given(st.integers(1, 90), st.integers(1, 90), st.sampled_from([3, 4]))
def test_png_codec_round_trips_with_pillow(height, width, channels):
    pixels = generate_image(height, width, channels)
    assert np.array_equal(decode_png(encode_with_pillow(pixels), 10**6), pixels[..., :3])
    assert np.array_equal(Image.open(io.BytesIO(encode_png(pixels[..., :3]))), pixels[..., :3])


def test_decode_png_rejects_corrupt_or_oversized_files():
    png = encode_with_pillow(generate_image(50, 50))
    for corrupt in (b"", png[:200], b"GIF89a" + png[6:]):
        with pytest.raises(InputError, match="not a plain PNG"):
            decode_png(corrupt, 10**6)
    with pytest.raises(InputError, match="2,500 pixels; expected at most 2,499"):
        decode_png(png, 2499)


def round_trip_gif(images):
    gif = GifEncoder()
    for pixels in images:
        gif.add_frame(encode_png(pixels))
    frames = ImageSequence.Iterator(Image.open(io.BytesIO(gif.to_bytes())))
    return [(np.asarray(frame.convert("RGB"), int), frame.info["duration"]) for frame in frames]


@pytest.mark.slow
@given(st.integers(1, 200), st.integers(1, 200), st.integers(1, 256))
def test_gif_encoder_is_lossless_up_to_256_colours(height, width, colour_count):
    rng = np.random.default_rng(height)
    palette = rng.choice(np.arange(0, 256, 4) + np.arange(64) // 16, (colour_count, 3))
    images = palette[rng.integers(colour_count, size=(2, height, width))].astype(np.uint8)
    (first, duration), (last, last_duration) = round_trip_gif(images)
    assert np.array_equal([first, last], images) and (duration, last_duration) == (150, 2000)


def test_gif_encoder_quantizes_as_accurately_as_pillow():
    pixels = generate_image(300, 400)
    pillow_frame = Image.fromarray(pixels).quantize(method=Image.Quantize.FASTOCTREE).convert("RGB")
    [(frame, _)] = round_trip_gif([pixels])
    assert np.abs(frame - pixels).mean() <= np.abs(np.asarray(pillow_frame, int) - pixels).mean()
