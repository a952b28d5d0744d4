"""Handing a folder's places to a photo library, as XMP sidecars."""

from geosdk.tag.run import Change, TagSummary, tag_folder, untag_folder

__all__ = ["Change", "TagSummary", "tag_folder", "untag_folder"]
