"""Make the pictures in docs/images.

python -m scripts.make_pictures FOLDER

FOLDER is where the tutorial was followed: it holds `results` and `comparison.png`.
"""

import argparse
import io
from pathlib import Path

from PIL import Image

from pbpca import api
from pbpca.output.plots import echelles, spectra, style
from pbpca.output.plots.view import StarView

IMAGES = Path(__file__).parents[1] / "docs/images"


def readme_picture(star: api.Star) -> bytes:
    view, figure = StarView(star.result), style.new_figure(11, 3.7)
    left, right = figure.add_gridspec(1, 2, width_ratios=(1.9, 1))
    envelope, residuals = left.subgridspec(2, 1, height_ratios=(4, 1), hspace=0).subplots()
    spectra.draw_envelope(envelope, residuals, view, (188, 249))
    envelope.set_title(f"{star.id}, a red giant", loc="left", fontsize=10)
    echelles.draw_echelle(figure.add_subplot(right), view)
    return style.rendered(figure, "png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    star = api.open_star(folder / "results", "KIC 4448777")
    pictures = {
        "kic4448777": readme_picture(star),
        "tutorial-summary": style.rendered(star.plot("summary"), "png"),
        "tutorial-comparison": (folder / "comparison.png").read_bytes(),
    }
    for name, content in pictures.items():
        image = Image.open(io.BytesIO(content)).convert("RGB")
        image.quantize(256, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE).save(
            IMAGES / f"{name}.png", optimize=True
        )


if __name__ == "__main__":
    main()
