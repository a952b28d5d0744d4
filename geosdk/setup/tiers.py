"""Which encoder a bundle is to have. One that holds a photo index keeps its own, as the photos may be gone."""

from pathlib import Path

from geosdk.errors import InputError
from geosdk.setup.encoders import BASE, ENCODERS, TIERS, Encoder, encoder_of_tier
from geosdk.setup.recipe import OWN
from geosdk.storage.indexes import index_names
from geosdk.storage.manifest import INDEX_PREFIX, Manifest

LOCATOR_PARTS = ("encoder", "prototypes")


def encoder_for(root: Path, manifest: Manifest, tier: str | None = None) -> Encoder:
    """That of the ``tier``, or with none the one that the bundle has, if it is of a tier or cannot be changed."""
    held, indexed = manifest.parts.get("encoder"), _indexed(manifest)
    has_own = any(manifest.parts[name].recipe.startswith(OWN) for name in manifest.parts.keys() & LOCATOR_PARTS)
    if tier is None:
        is_kept = held and (has_own or ENCODERS.get(held.source) in TIERS.values())
        sources = [*indexed.values(), *([held.source] if held and is_kept else [])]
        return next((ENCODERS[source] for source in sources if source in ENCODERS), BASE)
    wanted = encoder_of_tier(tier)
    if set(indexed.values()) - {wanted.source}:
        raise InputError(f"The bundle {root} cannot take the {tier} tier: {_how_to_move(root, manifest, tier)}")
    if held and has_own and held.source != wanted.source:
        raise InputError(
            f"The bundle {root} holds your own encoder or locator, which the {tier} tier would replace; "
            "make a new bundle in another folder, or run `geosdk export reset encoder` first."
        )
    return wanted


def outdated_note(root: Path, manifest: Manifest, encoder: Encoder) -> str | None:
    """What to tell a user whose index keeps the bundle on an encoder that is of no tier."""
    if encoder in TIERS.values() or not _indexed(manifest):
        return None
    return f"Kept the earlier encoder, which places photos less well: {_how_to_move(root, manifest, 'base')}"


def _indexed(manifest: Manifest) -> dict[str, str]:
    return {name: str(manifest.parts[INDEX_PREFIX + name].about.get("encoder")) for name in index_names(manifest)}


def _how_to_move(root: Path, manifest: Manifest, tier: str) -> str:
    indexed = _indexed(manifest)
    return (
        f"the photos of the index {', '.join(map(repr, indexed))} were embedded by {min(indexed.values())}. If you "
        f"still have them, run `geosdk index remove NAME --bundle {root}` for each index, then "
        f"`geosdk setup --tier {tier} --bundle {root}`, and add them again."
    )
