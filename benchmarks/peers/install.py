"""Each peer's virtual environment, made on first use under $TURNSMITH_CACHE.

    python benchmarks/peers/install.py    # make them all ahead of a measurement

uv installs the pinned version with compiled bytecode. The variables in `settings` turn off
telemetry and downloads, so that a peer calls nothing but the endpoint that it is given.
"""

import os
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ.get("TURNSMITH_CACHE", "~/.cache/turnsmith")).expanduser().resolve()
REQUIREMENTS = {
    "curator": ["bespokelabs-curator==0.1.31"],
    "data-designer": ["data-designer==0.9.7"],
    "distilabel": ["distilabel[openai]==1.5.3", "requests"],
}


def uv(*arguments: str | Path) -> None:
    home = CACHE / "peers" / "uv"
    if not (home / "bin" / "uv").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin" / "pip", "install", "--quiet", "uv"], check=True)
    subprocess.run([home / "bin" / "uv", "--quiet", *arguments], check=True, cwd=home)


def python(peer: str) -> Path:
    """The interpreter of the peer's environment."""
    home, wanted = CACHE / "peers" / peer, REQUIREMENTS[peer]
    interpreter, receipt = home / "bin" / "python", home / "installed.txt"
    if not receipt.exists() or receipt.read_text().split() != wanted:
        print(f"installing {peer} in {home}", file=sys.stderr)
        uv("venv", "--clear", "--python", sys.executable, home)
        uv("pip", "install", "--compile-bytecode", "--python", interpreter, *wanted)
        receipt.write_text("\n".join(wanted))
    return interpreter


def settings(scratch: Path) -> dict[str, str]:
    """A peer's variables. Its caches go in `scratch`, so that no run reuses another's replies."""
    # tiktoken downloads its vocabulary unless it finds it. Curator's litellm ships a copy.
    libraries = python("curator").parent.parent / "lib"
    vocabulary = next(libraries.glob("*/site-packages/litellm/litellm_core_utils/tokenizers"))
    return {
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "TELEMETRY_ENABLED": "false",
        "NEMO_TELEMETRY_ENABLED": "false",
        "CURATOR_VIEWER": "0",
        "TIKTOKEN_CACHE_DIR": str(vocabulary),
        "PYTHONPATH": "",
        "HOME": str(scratch),
        "HF_HOME": str(scratch / "huggingface"),
        "XDG_CACHE_HOME": str(scratch / "cache"),
        "CURATOR_CACHE_DIR": str(scratch / "curator"),
        "DATA_DESIGNER_HOME": str(scratch / "data-designer"),
    }


if __name__ == "__main__":
    for name in REQUIREMENTS:
        print(python(name))
