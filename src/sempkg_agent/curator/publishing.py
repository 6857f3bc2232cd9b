"""Writing a packed bundle and its signature to the output path."""

import shutil
from pathlib import Path

from sempkg_agent import filesystem
from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.fingerprint import sha256_of
from sempkg_agent.bundles.progress import Progress
from sempkg_agent.bundles.sembundle.pack import pack_bundle
from sempkg_agent.bundles.sembundle.signatures import load_private_key, sign
from sempkg_agent.bundles.sources.sembundle import SUFFIX, signature_path
from sempkg_agent.curator.reports import Packed
from sempkg_agent.errors import UsageError


def publish(bundle: Bundle, output: Path, key_file: Path | None, scratch: Path, progress: Progress) -> Packed:
    """Pack `bundle`, and sign it if there is a key.

    `output` is the archive's path, or a folder for it. An earlier archive there stays until the new one is whole.
    """
    key = load_private_key(key_file) if key_file else None
    is_folder = output.is_dir() or not (output.suffix or output.exists())
    if not is_folder and output.suffix.lower() != SUFFIX:
        raise UsageError(f"{output} is not a folder and does not end in {SUFFIX}. Give -o one or the other.")
    archive = pack_bundle(bundle, scratch, progress)
    file = output / archive.name if is_folder else output
    sha256, signature, temporary = sha256_of(archive), signature_path(file), file.with_name(f"{file.name}.part")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(archive, temporary)
        filesystem.replace(temporary, file)
        signature.unlink(missing_ok=True)  # an earlier one would no longer match
        if key:
            signature.write_text(sign(sha256, key), "ascii")
    except OSError as error:
        if temporary.exists():
            temporary.unlink()
        raise UsageError(f"Could not write {file}: {error.strerror}. Choose another place with -o.") from None
    return Packed(bundle=bundle.label, file=file, sha256=sha256, signature=signature if key else None)
