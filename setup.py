"""Builds spkprofile. A wheel also carries the recipe, for `spkprofile init`."""

import re
import shutil
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).parent
RECIPE = [
    "path.sh",
    "conf/*",
    "steps/*.*",
    "utils/**/*.py",
    "utils/*.sh",
    "local/*.*",
    "egs/*/*.*",
    "egs/*/conf/*",
]


class BuildWithRecipe(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:
            return
        share = Path(self.build_lib, "spkprofile", "share")
        shutil.rmtree(share, ignore_errors=True)
        for path in (path for pattern in RECIPE for path in ROOT.glob(pattern)):
            # Wheels drop links, and `spkprofile init` lays those out again.
            left_by_a_run = path.name == "options.json" or path.name.startswith(".")
            if path.is_file() and not path.is_symlink() and not left_by_a_run:
                target = share / path.relative_to(ROOT)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, target)


ALIGNER = ["pocketsphinx>=5.1"]
REFERENCES = ["praat-parselmouth"]

setup(
    name="spkprofile",
    version=re.findall(r'__version__ = "(.+)"', (ROOT / "spkprofile/__init__.py").read_text())[0],
    description="Estimate a speaker's height and age from a few seconds of speech",
    long_description=(ROOT / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=3.14",
    packages=find_packages(include=["spkprofile*"]),
    package_data={
        "spkprofile": [
            "py.typed",
            *(
                f"**/*.{e}"
                for e in ("safetensors", "onnx", "json", "md", "j2", "html", "css", "conf", "tex")
            ),
        ]
    },
    install_requires=[
        "av>=19.2",
        "charset-normalizer>=3.5",
        "cloudpickle>=3.1",
        "filelock>=4.7",
        "huggingface_hub>=2.10",
        "jinja2>=3.1",
        "kaldiio>=2.18",
        "matplotlib>=3.11",
        "numpy>=2.6",
        "onnx>=1.24",
        "onnxruntime>=1.32",
        "openpyxl>=3.1",
        "safetensors>=0.8",
        "scikit-learn>=1.10",
        "scipy>=1.18",
        "silero-vad>=6.3",
        "soundfile>=0.14",
        "soxr>=1.2",
        "tabulate>=0.10",
        "threadpoolctl>=3.8",
        "torch>=2.16",
        "torchaudio>=2.11",
        "tqdm>=4.70",
        "transformers>=5.27",
    ],
    extras_require={
        "align": ALIGNER,
        "test": ["pytest", "pytest-xdist", *REFERENCES, *ALIGNER],
        "benchmark": ["kaldi-native-fbank", "lhotse", "urllib3", *REFERENCES],
    },
    entry_points={"console_scripts": ["spkprofile = spkprofile.cli.main:main"]},
    cmdclass={"build_py": BuildWithRecipe},
)
